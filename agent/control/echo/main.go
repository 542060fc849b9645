// Echo is an example application: it answers each message with the same text in capitals.
//
//	go run ./agent/control/echo /run/dipper/control.sock
package main

import (
	"context"
	"log"
	"os"
	"strings"

	"github.com/dipper-radio/dipper/agent/control"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: echo SOCKET")
	}
	ctx, client := context.Background(), control.NewClient(os.Args[1])
	for m, err := range client.Listen(ctx, 0) {
		if err != nil {
			log.Fatal(err)
		}
		capitals := strings.ToUpper(m.Text)
		if capitals == m.Text {
			continue // or two echoes would answer each other for ever
		}
		report, err := client.Send(ctx, control.Outgoing{To: m.From, Text: capitals, Wait: control.WaitFinal})
		if err != nil {
			log.Fatal(err)
		}
		log.Print(report)
	}
}
