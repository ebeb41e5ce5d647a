package acp

import (
	"bytes"
	"encoding/base64"
)

// Content is a part of a prompt: a Text, or a ContentBlock such as Image and File return.
type Content interface{ Block() ContentBlock }

// Types of ContentBlock.
const (
	ContentText     = "text"
	ContentImage    = "image"
	ContentResource = "resource"
)

// ContentBlock is a part of a prompt as it is sent. Each Type uses its own few fields.
type ContentBlock struct {
	Type     string   `json:"type"`
	Text     string   `json:"text,omitempty"`
	Data     string   `json:"data,omitempty"`     // of an image, in base64
	MimeType string   `json:"mimeType,omitempty"` // of an image
	Resource Resource `json:"resource,omitzero"`
}

// Resource is a text file that is sent along with a prompt.
type Resource struct {
	URI  string `json:"uri"`
	Text string `json:"text"`
}

// Block implements Content.
func (b ContentBlock) Block() ContentBlock { return b }

// Block implements Content.
func (t Text) Block() ContentBlock { return ContentBlock{Type: ContentText, Text: string(t)} }

// File returns a text file as a part of a prompt. The URI tells the agent where the text came from.
func File(uri, text string) ContentBlock {
	return ContentBlock{Type: ContentResource, Resource: Resource{uri, text}}
}

// Image returns an image as a part of a prompt. Models take PNG, JPEG, GIF and WebP.
// For any other data MimeType is empty, and a prompt that holds the block is refused.
func Image(data []byte) ContentBlock {
	block := ContentBlock{Type: ContentImage, Data: base64.StdEncoding.EncodeToString(data)}
	// http.DetectContentType would do this, but a program that uses only the driver links no net/http.
	switch starts := func(magic string) bool { return bytes.HasPrefix(data, []byte(magic)) }; {
	case starts("\x89PNG\r\n\x1a\n"):
		block.MimeType = "image/png"
	case starts("\xff\xd8\xff"):
		block.MimeType = "image/jpeg"
	case starts("GIF87a"), starts("GIF89a"):
		block.MimeType = "image/gif"
	case starts("RIFF") && len(data) >= 12 && string(data[8:12]) == "WEBP":
		block.MimeType = "image/webp"
	}
	return block
}
