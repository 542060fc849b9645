package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

// version is set by the linker for a package. Any other build has the one that Go recorded.
var version string

func describeVersion() string {
	var recorded string
	if info, ok := debug.ReadBuildInfo(); ok {
		recorded = strings.Trim(info.Main.Version, "()")
	}
	return fmt.Sprintf("%s (%s, %s/%s)", cmp.Or(version, recorded, "devel"), runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
