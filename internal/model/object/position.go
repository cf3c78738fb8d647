package object

import "strconv"

// Position is a place in a repository.
type Position struct {
	// File is slash-separated and relative to the repository's root.
	File string `json:"file"`
	// Line counts from 1; 0 means the file as a whole.
	Line int `json:"line,omitempty"`
	// Template is set if the place is a HelmRelease. It is the file of its chart that made the object.
	Template string `json:"template,omitempty"`
}

func (p Position) String() string {
	text := p.File
	if p.Line != 0 {
		text += ":" + strconv.Itoa(p.Line)
	}
	if p.Template != "" {
		text += " (" + p.Template + ")"
	}
	return text
}
