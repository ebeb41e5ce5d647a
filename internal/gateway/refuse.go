package gateway

import (
	"net/http"

	"github.com/modelpin/modelpin/internal/frame"
)

type errorBody[Detail any] struct {
	Type  string `json:"type,omitempty"`
	Error Detail `json:"error"`
}

type anthropicError struct {
	Type    string `json:"type"`
	Message string `json:"message"`
}

type openAIError struct {
	Type    string  `json:"type"`
	Message string  `json:"message"`
	Param   *string `json:"param"`
	Code    *string `json:"code"`
}

type geminiError struct {
	Code    int    `json:"code"`
	Status  string `json:"status"`
	Message string `json:"message"`
}

// refuse answers in the provider's own error shape, so that the agent shows the message.
func refuse(w http.ResponseWriter, protocol api, status int, message string) {
	kind, rpcStatus := "invalid_request_error", "INVALID_ARGUMENT"
	switch status {
	case http.StatusUnauthorized:
		kind, rpcStatus = "authentication_error", "UNAUTHENTICATED"
	case http.StatusBadGateway:
		kind, rpcStatus = "api_error", "UNAVAILABLE"
	}
	var body []byte
	switch message = "modelpin: " + message; protocol {
	case messages:
		if status == http.StatusRequestEntityTooLarge {
			kind = "request_too_large"
		}
		body = frame.Marshal(errorBody[anthropicError]{"error", anthropicError{kind, message}})
	case gemini:
		body = frame.Marshal(errorBody[geminiError]{Error: geminiError{status, rpcStatus, message}})
	default:
		body = frame.Marshal(errorBody[openAIError]{Error: openAIError{Type: kind, Message: message}})
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body)
}
