package yamldoc

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/dipper-radio/dipper/agent/input"
)

// flagName leaves out the value, which may be a password.
func flagName(key string) string { return "--set " + excerpt(key) }

// override applies one a.b.0.c=VALUE. The index after a list's last adds an item, and the value
// null removes a key or an item.
func (v *Value) override(assignment string) error {
	key, text, found := strings.Cut(assignment, "=")
	key, text = strings.TrimSpace(key), strings.TrimSpace(text)
	flag := &origin{name: flagName(key), dir: ".", flag: true}
	refuse := func(problem, remedy string) error {
		return &input.Error{File: flag.name, Problem: problem, Remedy: remedy}
	}
	names := strings.Split(key, ".")
	if !found || text == "" || slices.Contains(names, "") || len(names) > maxDepth {
		return refuse("this is not KEY=VALUE", "write it like a.b.0.c=10s, or KEY=null to remove a key")
	}
	if text == "null" {
		if v.Get(key) == nil {
			return refuse("the file has no such key to remove", "check its spelling")
		}
		v.Get(key).remove()
		return nil
	}
	value, err := parseArgument(flag, text)
	if err != nil {
		return err
	}
	for _, name := range names {
		position, err := strconv.Atoi(name)
		if v.shape == blank {
			if v.shape = section; err == nil {
				v.shape = list
			}
		}
		switch {
		case v.shape == scalar:
			return refuse(excerpt(v.key())+" is a single value, with no keys under it", "set it as a whole")
		case v.shape == list && (err != nil || position < 0 || position > len(v.items)):
			return refuse(fmt.Sprintf("%s is a list of %d, with no item %s", excerpt(v.key()), len(v.items), quote(name)),
				fmt.Sprintf("count items from 0; %s.%d adds one", excerpt(v.key()), len(v.items)))
		case v.index(name) < 0 && v.shape == list:
			v.append(&Value{origin: flag})
			name = strconv.Itoa(position)
		case v.index(name) < 0:
			v.add(name, &Value{origin: flag})
		}
		v = v.items[v.index(name)]
	}
	value.name, value.parent = v.name, v.parent
	v.parent.items[v.parent.index(v.name)] = value
	return nil
}

// parseArgument reads lists, sections and quoted text as YAML, and takes anything else as it is.
func parseArgument(flag *origin, text string) (*Value, error) {
	if !strings.ContainsAny(text[:1], `[{"'`) {
		return &Value{shape: scalar, text: text, origin: flag}, nil
	}
	value, err := parse(flag, text)
	if bad, ok := errors.AsType[*input.Error](err); ok {
		bad.Line = 0
		return nil, bad
	}
	value.forgetLines()
	return value, nil
}

func (v *Value) forgetLines() {
	v.line = 0
	for _, item := range v.items {
		item.forgetLines()
	}
}

func (v *Value) remove() {
	parent := v.parent
	parent.items = slices.DeleteFunc(parent.items, func(item *Value) bool { return item == v })
	if parent.shape == list {
		for i, item := range parent.items {
			item.name = strconv.Itoa(i)
		}
	}
}

// Overridden reports whether a key's value comes from an override.
func (v *Value) Overridden(key string) bool {
	found := v.Get(key)
	return found != nil && found.origin.flag
}

// Exclude refuses keys of a section that do not suit its choice, which the deciders made. When an
// override changed the choice, the file's keys for the old one are reset in the decoded struct instead.
func (v *Value) Exclude(decoded any, keys []string, choice string, deciders ...string) error {
	target := reflect.ValueOf(decoded).Elem()
	for _, f := range fieldsOf(target.Type()) {
		if !slices.Contains(keys, f.key) || v.Get(f.key) == nil {
			continue
		}
		if v.Overridden(f.key) || !slices.ContainsFunc(deciders, v.Overridden) {
			return v.Blame(f.key, "this key does not go with "+choice, "remove it")
		}
		target.FieldByIndex(f.index).Set(fresh(target.Type()).FieldByIndex(f.index))
	}
	return nil
}
