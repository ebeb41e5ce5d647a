package gateway

import (
	"net/http"

	"github.com/modelpin/modelpin/internal/frame"
)

type errorBody struct {
	Type  string      `json:"type,omitempty"`
	Error errorDetail `json:"error"`
}

type errorDetail struct {
	Type    string `json:"type,omitempty"`
	Code    int    `json:"code,omitzero"`
	Status  string `json:"status,omitempty"`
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
	body := errorBody{Error: errorDetail{Type: kind, Message: "modelpin: " + message}}
	switch protocol {
	case messages:
		body.Type = "error"
	case gemini:
		body.Error.Type, body.Error.Code, body.Error.Status = "", status, rpcStatus
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(frame.Marshal(body))
}
