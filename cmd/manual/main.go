// Manual writes Dipper's man pages and shell completions into a directory, for its packages.
package main

import (
	"errors"
	"log"
	"os"
	"path/filepath"

	"github.com/spf13/cobra/doc"

	"github.com/dipper-radio/dipper/cmd/dipper/cli"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: manual DIR")
	}
	dir, root := os.Args[1], cli.Root()
	root.DisableAutoGenTag = true
	err := errors.Join(
		doc.GenManTree(root, &doc.GenManHeader{Section: "1", Source: "Dipper", Manual: "Dipper manual"}, dir),
		root.GenBashCompletionFileV2(filepath.Join(dir, "dipper.bash"), true),
		root.GenZshCompletionFile(filepath.Join(dir, "dipper.zsh")),
		root.GenFishCompletionFile(filepath.Join(dir, "dipper.fish"), true),
	)
	if err != nil {
		log.Fatal(err)
	}
}
