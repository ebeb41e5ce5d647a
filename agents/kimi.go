package agents

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/modelpin/modelpin/internal/gateway"
	"github.com/modelpin/modelpin/internal/profilefile"
)

func kimi() Profile { return builtIn("kimi", providerOfKimi, planKimi) }

const (
	kimiConfig = "config.toml"
	// Kimi's names for the model and the provider that its KIMI_MODEL_ variables describe.
	kimiEnvModel, kimiEnvProvider = "__kimi_env_model__", "__kimi_env__"
)

// kimiAlias returns the job's model if the user has it, and else the user's default, so that Kimi starts and
// says which models it offers.
func kimiAlias(l *launch) string {
	config := l.userFile(kimiConfig)
	switch {
	case profilefile.Get(config, "models", l.Model) != nil:
		return l.Model
	case l.getenv("KIMI_MODEL_NAME") != "":
		return kimiEnvModel
	}
	return textAt(config, "default_model")
}

func kimiProviderName(config profilefile.Tree, alias string) string {
	return cmp.Or(textAt(config, "models", alias, "provider_id"), textAt(config, "models", alias, "provider"), textAt(config, "default_provider"))
}

func providerOfKimi(l *launch) (gateway.Provider, error) {
	config, alias := l.userFile(kimiConfig), kimiAlias(l)
	model, _ := profilefile.Get(config, "models", alias).(profilefile.Tree)
	own, _ := profilefile.Get(config, "providers", kimiProviderName(config, alias)).(profilefile.Tree)
	if alias == kimiEnvModel {
		own = profilefile.Tree{
			"type": cmp.Or(l.getenv("KIMI_MODEL_PROVIDER_TYPE"), "kimi"), "base_url": l.getenv("KIMI_MODEL_BASE_URL"), "api_key": l.getenv("KIMI_MODEL_API_KEY"),
		}
	}
	usual := l.file.Providers[cmp.Or(textAt(own, "type"), textAt(model, "protocol"))]
	variable := func(p profilefile.Placeholder) string {
		return cmp.Or(textAt(own, "env", p.Argument), l.getenv(p.Argument))
	}
	provider := gateway.Provider{
		URL:    cmp.Or(textAt(model, "base_url"), textAt(own, "base_url"), usual.URL.First(variable)),
		Key:    textAt(model, "api_key"),
		Header: headersAt(own, strings.TrimSpace, "custom_headers"),
	}
	if provider.Key == "" && model["oauth"] == nil && own["oauth"] == nil {
		provider.Key = cmp.Or(textAt(own, "api_key"), l.getenv(textAt(own, "api_key_env")), usual.Key.First(variable))
	}
	return provider, l.err
}

func planKimi(l *launch) error {
	if l.Model != "" && l.Model == l.getenv("KIMI_MODEL_NAME") && kimiAlias(l) == kimiEnvModel {
		offerKimiModel(l)
	}
	if !l.enforced() {
		return nil
	}
	user, alias, config := l.userFile(kimiConfig), kimiAlias(l), l.jobFile(kimiConfig)
	if l.getenv("KIMI_MODEL_NAME") != "" && (l.via.Keyed || alias == kimiEnvModel) {
		l.setenv("KIMI_MODEL_BASE_URL", l.via.URL())
		l.setenv("KIMI_MODEL_API_KEY", l.via.Token)
	}
	models, _ := config["models"].(profilefile.Tree)
	for name := range models {
		// With the key withheld, every model goes to the gateway. Otherwise each would bring its own provider's key there.
		model, _ := models[name].(profilefile.Tree)
		if model == nil || !l.via.Keyed && name != alias {
			continue
		}
		model["base_url"] = l.via.URL()
		if field := textAt(user, "models", name, "reasoning_key"); field != "" { // it is no credential, though named like one
			model["reasoning_key"] = field
		}
		if provider := kimiProviderName(user, name); l.via.Keyed {
			model["api_key"] = l.via.Token
			delete(model, "oauth")
			if kind := textAt(user, "providers", provider, "type"); kind != "" {
				profilefile.Remove(config, "providers", provider)
				profilefile.Put(config, profilefile.Tree{"type": kind, "base_url": l.via.URL(), "api_key": l.via.Token}, "providers", provider)
			}
		}
	}
	return nil
}

// offerKimiModel lists the model of the user's own variables under its name too, with Kimi's defaults for it.
func offerKimiModel(l *launch) {
	size, _ := strconv.Atoi(l.getenv("KIMI_MODEL_MAX_CONTEXT_SIZE")) // Kimi reports a bad number itself
	model := profilefile.Tree{
		"provider": kimiEnvProvider, "model": l.Model, "max_context_size": cmp.Or(size, 262144),
		"capabilities": strings.Split(strings.ReplaceAll(cmp.Or(l.getenv("KIMI_MODEL_CAPABILITIES"), "image_in,thinking"), " ", ""), ","),
	}
	if size, err := strconv.Atoi(l.getenv("KIMI_MODEL_MAX_OUTPUT_SIZE")); err == nil {
		model["max_output_size"] = size
	}
	if field := l.getenv("KIMI_MODEL_REASONING_KEY"); field != "" {
		model["reasoning_key"] = field
	}
	profilefile.Put(l.jobFile(kimiConfig), model, "models", l.Model)
}
