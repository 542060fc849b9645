package yamldoc

import (
	"fmt"
	"slices"

	"github.com/goccy/go-yaml/token"
)

// The limits of a document.
const (
	MaxFileSize = 1_000_000
	maxValues   = 200_000 // keys and values, with aliases expanded
	maxDepth    = 32
	maxKeys     = 1000 // in one section
	maxKeyBytes = 200
	maxBlanks   = 1000 // keys and items with no value
)

// level is a list or a section that is still open.
type level struct {
	opener token.Type // a bracket, or none for an indented block
	column int
	keys   int
}

// checkSize refuses the shapes on which the library's parser needs quadratic time or memory.
func (b *builder) checkSize(tokens token.Tokens) error {
	const tokensPerValue = 3
	if len(tokens) > tokensPerValue*maxValues {
		return b.tooLong(nil)
	}
	levels := []level{{}}
	blanks := 0
	for _, t := range tokens {
		inner := &levels[len(levels)-1]
		bracketed := inner.opener != token.UnknownType
		start := t
		if t.Type == token.MappingValueType && t.Prev != nil {
			if start = t.Prev; len(start.Value) > maxKeyBytes {
				return b.fault(t, "this key is too long", "check that it is the right file")
			}
		}
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			levels = append(levels, level{opener: t.Type})
		case token.SequenceEndType, token.MappingEndType:
			if bracketed {
				levels = levels[:len(levels)-1]
			}
		case token.SequenceEntryType, token.MappingValueType, token.MappingKeyType:
			if column := start.Position.Column; !bracketed {
				levels = slices.DeleteFunc(levels, func(l level) bool { return l.column > column })
				if levels[len(levels)-1].column < column {
					levels = append(levels, level{column: column})
				}
			}
		}
		inner = &levels[len(levels)-1]
		if t.Type == token.MappingValueType && inner.opener != token.SequenceStartType {
			inner.keys++
		}
		if lacksValue(t, start, inner.opener) {
			blanks++
		}
		switch {
		case len(levels) > maxDepth:
			return b.tooDeep(t)
		case inner.keys > maxKeys:
			return b.tooWide(t)
		case blanks > maxBlanks:
			return b.fault(t, fmt.Sprintf("more than %d keys or items have no value", maxBlanks), "check that it is the right file")
		}
	}
	return nil
}

// lacksValue reports whether the parser will have to insert a null after a token.
func lacksValue(t, start *token.Token, opener token.Type) bool {
	if t.Next == nil || t.Prev == nil {
		return false
	}
	ends := t.Next.Type == token.CollectEntryType || t.Next.Type == token.MappingEndType || t.Next.Type == token.SequenceEndType
	switch t.Type {
	case token.SequenceEntryType, token.MappingValueType, token.MappingKeyType:
		next := t.Next
		for next.Type == token.CommentType && next.Next != nil {
			next = next.Next
		}
		return ends || opener == token.UnknownType && next.Position.Column <= start.Position.Column
	default:
		return ends && opener == token.MappingStartType && (t.Prev.Type == token.CollectEntryType || t.Prev.Type == token.MappingStartType)
	}
}

func (b *builder) tooLong(at *token.Token) error {
	return b.fault(at, fmt.Sprintf("the file holds more than %d keys and values, with its aliases expanded", maxValues), "shorten it; many nodes belong in a file of positions")
}

func (b *builder) tooDeep(at *token.Token) error {
	return b.fault(at, fmt.Sprintf("values nest more than %d deep", maxDepth), "check the brackets, indentation and aliases")
}

func (b *builder) tooWide(at *token.Token) error {
	return b.fault(at, fmt.Sprintf("a section has more than %d keys", maxKeys), "check that it is the right file")
}
