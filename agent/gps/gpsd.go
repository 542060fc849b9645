package gps

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"math"
	"net"
	"time"

	"github.com/dipper-radio/dipper/hal"
)

const (
	watchRequest = `?WATCH={"enable":true,"json":true}` + "\n"
	silenceLimit = time.Minute
	retryAfter   = 2 * time.Second
)

// Watch passes on each fix from gpsd until the context ends. It outlasts the loss of gpsd and of
// the sky, and logs each outage once.
func Watch(ctx context.Context, address string, log *slog.Logger, found func(Fix)) {
	warned := false
	for {
		err := watchOnce(ctx, address, func(fix Fix) {
			if warned {
				log.Info("gpsd gives a position again")
			}
			warned = false
			found(fix)
		})
		if !warned && ctx.Err() == nil {
			warned = true
			log.Warn("no position from gpsd; check that it runs and that its receiver sees the sky", "address", address, "error", err)
		}
		if hal.Sleep(ctx, retryAfter) != nil {
			return
		}
	}
}

func watchOnce(ctx context.Context, address string, found func(Fix)) error {
	conn, err := (&net.Dialer{Timeout: silenceLimit}).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	_ = conn.SetDeadline(time.Now().Add(silenceLimit))
	if _, err := io.WriteString(conn, watchRequest); err != nil {
		return err
	}
	lines := bufio.NewScanner(conn)
	for lines.Scan() {
		if fix, ok := ParseReport(lines.Bytes()); ok {
			_ = conn.SetDeadline(time.Now().Add(silenceLimit))
			found(fix)
		}
	}
	return cmp.Or(lines.Err(), io.EOF)
}

// ParseReport reads one line from gpsd, and says whether it holds a fix.
func ParseReport(line []byte) (Fix, bool) {
	const twoDimensional = 2
	var report struct {
		Class    string
		Mode     int
		Time     time.Time
		Lat, Lon *Degrees
		EPH      hal.Meters
	}
	if json.Unmarshal(line, &report) != nil || report.Class != "TPV" || report.Mode < twoDimensional ||
		report.Lat == nil || report.Lon == nil || math.Abs(float64(*report.Lat)) > 90 || math.Abs(float64(*report.Lon)) > 180 {
		return Fix{}, false
	}
	return Fix{Place: Place{*report.Lat, *report.Lon}, Error: report.EPH, Time: report.Time}, true
}
