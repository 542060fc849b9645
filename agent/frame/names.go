package frame

import (
	"fmt"
	"slices"
	"strings"
)

// JoinIDs writes ids in their order, with a separator between them.
func JoinIDs(ids []NodeID, separator string) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(ids), "[]"), " ", separator)
}

// NameNodes words a set of nodes for a sentence, naming at most so many: "nodes 1, 2 and 7 more".
func NameNodes(ids []NodeID, most int) string {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	switch {
	case len(ids) == 1:
		return fmt.Sprint("node ", ids[0])
	case len(ids) > most:
		return fmt.Sprintf("nodes %s and %d more", JoinIDs(ids[:most], ", "), len(ids)-most)
	default:
		return "nodes " + JoinIDs(ids, ", ")
	}
}
