package yamldoc

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/dipper-radio/dipper/agent/input"
)

// Load reads a file and applies overrides of the form a.b.0.c=VALUE.
func Load(path string, overrides []string) (*Value, error) {
	text, err := input.ReadAll(path, MaxFileSize)
	if err != nil {
		return nil, err
	}
	return Parse(path, text, overrides)
}

// Parse is [Load] for text that is already in memory.
func Parse(name string, text []byte, overrides []string) (*Value, error) {
	root, err := parse(&origin{name: name, dir: filepath.Dir(name)}, string(text))
	switch {
	case err != nil:
		return nil, err
	case root.shape == blank:
		return nil, &input.Error{File: name, Problem: "the file is empty", Remedy: "start from an example in configs, or for a node run 'dipper init'"}
	case root.shape != section:
		return nil, root.fault("this is not a file of settings", "write lines of the form 'key: value', with a space after the colon")
	}
	root.line = 0 // what the whole file lacks is no line's fault
	for _, override := range overrides {
		if err := root.override(override); err != nil {
			return nil, err
		}
	}
	return root, nil
}

func parse(from *origin, text string) (*Value, error) {
	b := builder{origin: from, anchors: map[string]ast.Node{}}
	// The lexer counts a CRLF after a comment as two lines.
	tokens := lexer.Tokenize(strings.ReplaceAll(text, "\r\n", "\n"))
	if err := b.checkSize(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		return nil, b.fault(syntax.GetToken(), excerpt(syntax.GetMessage()), syntaxRemedy(text, syntax.GetMessage()))
	} else if err != nil {
		return nil, b.fault(nil, err.Error(), syntaxRemedy(text, ""))
	}
	root := &Value{origin: from}
	for _, document := range file.Docs {
		if document.Body == nil || document.Body.Type() == ast.DirectiveType {
			continue
		}
		if root.shape != blank {
			return nil, b.fault(document.Start, "a second document starts here", "remove the '---', or give each document its own file")
		}
		if root, err = b.build(document.Body, 0); err != nil {
			return nil, err
		}
	}
	return root, nil
}

func syntaxRemedy(text, message string) string {
	switch {
	case strings.Contains(message, "already defined"):
		return "keep one of the two"
	case strings.Contains(text, "\u00a0"):
		return "the file holds no-break spaces, as pasted text may; replace them with plain ones"
	case strings.Contains(text, "```"):
		return "remove the lines of ``` around the text"
	default:
		return "indent with spaces, put a space after each colon, and close every bracket and quote"
	}
}

// builder turns the library's syntax tree into Values.
type builder struct {
	origin  *origin
	anchors map[string]ast.Node
	values  int
}

func (b *builder) fault(at *token.Token, problem, remedy string) error {
	return &input.Error{File: b.origin.name, Line: lineOf(at), Problem: problem, Remedy: remedy}
}

func lineOf(at *token.Token) int {
	if at == nil || at.Position == nil {
		return 0
	}
	return at.Position.Line
}

func (b *builder) build(node ast.Node, depth int) (*Value, error) {
	if node == nil {
		return &Value{origin: b.origin}, nil
	}
	at := node.GetToken()
	if depth > maxDepth {
		return nil, b.tooDeep(at)
	}
	if b.values++; b.values > maxValues {
		return nil, b.tooLong(at)
	}
	v := &Value{origin: b.origin, line: lineOf(at)}
	switch n := node.(type) {
	case *ast.NullNode:
	case *ast.StringNode:
		v.shape, v.text = scalar, n.Value
	case *ast.LiteralNode:
		v.shape, v.text = scalar, n.Value.Value
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.InfinityNode, *ast.NanNode, *ast.MergeKeyNode:
		v.shape, v.text = scalar, at.Value // the field's type decides what it means
	case *ast.AnchorNode:
		b.anchors[n.Name.GetToken().Value] = n.Value
		return b.build(n.Value, depth+1)
	case *ast.AliasNode:
		name := n.Value.GetToken().Value
		if anchor, found := b.anchors[name]; found {
			return b.build(anchor, depth+1)
		}
		return nil, b.fault(at, "there is no anchor &"+excerpt(name), "define it above, or put text that starts with * in quotes")
	case *ast.SequenceNode:
		return v, b.fillList(v, n, depth+1)
	case *ast.MappingNode:
		return v, b.fillSection(v, n.Values, depth+1)
	case *ast.MappingValueNode:
		return v, b.fillSection(v, []*ast.MappingValueNode{n}, depth+1)
	default:
		return nil, b.fault(at, "tags and complex keys have no meaning here", "put text that starts with ! or ? in quotes")
	}
	return v, nil
}

func (b *builder) fillList(v *Value, n *ast.SequenceNode, depth int) error {
	v.shape = list
	for _, node := range n.Values {
		item, err := b.build(node, depth)
		if err != nil {
			return err
		}
		v.append(item)
	}
	return nil
}

func (b *builder) fillSection(v *Value, pairs []*ast.MappingValueNode, depth int) error {
	v.shape = section
	var merged []*Value
	for _, pair := range pairs {
		key, err := b.build(pair.Key, depth)
		if err != nil {
			return err
		}
		item, err := b.build(pair.Value, depth)
		if err != nil {
			return err
		}
		item.line = key.line
		switch {
		case pair.Key.IsMergeKey() && item.shape == list:
			merged = append(merged, item.items...)
		case pair.Key.IsMergeKey():
			merged = append(merged, item)
		case v.index(key.text) >= 0:
			return key.fault("the key "+quote(key.text)+" is written twice", "keep one of the two")
		default:
			v.add(key.text, item)
		}
	}
	for _, other := range merged {
		if other.shape != section {
			return other.fault("<< merges only sections", "give it an alias of one, such as *radio")
		}
		for _, item := range other.items {
			if v.index(item.name) < 0 {
				v.add(item.name, item)
			}
		}
		if len(v.items) > maxKeys {
			return b.tooWide(pairs[0].GetToken())
		}
	}
	return nil
}
