package dashboard

import (
	"context"
	"crypto/subtle"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dipper-radio/dipper/hal"
	"github.com/dipper-radio/dipper/trial/store"
)

//go:embed web
var web embed.FS

const (
	maxRequest            = 4096
	farthest   hal.Meters = 1e7
)

// Serve answers browsers until the context ends.
func (d *Dashboard) Serve(ctx context.Context, listener net.Listener) error {
	server := &http.Server{Handler: d.Handler(), ReadTimeout: 10 * time.Second, WriteTimeout: 30 * time.Second}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// URL is the address to open. It carries the secret if other machines can reach the listener.
func (d *Dashboard) URL(listening net.Addr) string {
	link := url.URL{Scheme: "http", Host: listening.String(), Path: "/"}
	if at, err := netip.ParseAddrPort(link.Host); err == nil && !at.Addr().IsLoopback() {
		link.Fragment = d.options.Secret
		if at.Addr().IsUnspecified() {
			link.Host = netip.AddrPortFrom(ownAddress(), at.Port()).String()
		}
	}
	return link.String()
}

func ownAddress() netip.Addr {
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if prefix, err := netip.ParsePrefix(address.String()); err == nil && prefix.Addr().Is4() && prefix.Addr().IsGlobalUnicast() {
			return prefix.Addr()
		}
	}
	return netip.AddrFrom4([4]byte{127, 0, 0, 1})
}

// Handler serves the page and its API.
func (d *Dashboard) Handler() http.Handler {
	files, _ := fs.Sub(web, "web")
	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(files))
	mux.HandleFunc("GET /api/view", d.serveView)
	if d.options.Mark != nil {
		mux.Handle("POST /api/marks", change(d, d.mark))
	}
	if d.options.Control != nil {
		mux.Handle("POST /api/jammers", change(d, d.addJammer))
		mux.Handle("POST /api/jammers/{id}", change(d, d.changeJammer))
	}
	guarded := http.NewCrossOriginProtection().Handler(mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		// Another site can point its own name at this address, and so pass for the same origin.
		if r.URL.Path == "/api/view" && !localName(r.Host) && !d.knowsSecret(r) {
			http.Error(w, "open the link that dipper printed", http.StatusForbidden)
			return
		}
		guarded.ServeHTTP(w, r)
	})
}

func hostOf(hostPort string) string { return (&url.URL{Host: hostPort}).Hostname() }

// localName reports whether a host is an address, or a name that no outside site can own.
func localName(hostPort string) bool {
	host := hostOf(hostPort)
	_, err := netip.ParseAddr(host)
	return err == nil || !strings.Contains(host, ".") || strings.HasSuffix(host, ".local")
}

func loopback(hostPort string) bool {
	host := hostOf(hostPort)
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

func (d *Dashboard) knowsSecret(r *http.Request) bool {
	return d.options.Secret != "" && subtle.ConstantTimeCompare([]byte(r.Header.Get("Authorization")), []byte("Bearer "+d.options.Secret)) == 1
}

func (d *Dashboard) serveView(w http.ResponseWriter, _ *http.Request) {
	encoded, err := d.encodedView()
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(encoded)
}

// change is the only way to a handler that alters anything.
func change[Body any](d *Dashboard, apply func(*http.Request, Body) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		fromHere := loopback(r.RemoteAddr) && loopback(r.Host) && r.Header.Get("Forwarded")+r.Header.Get("X-Forwarded-For") == ""
		if !fromHere && !d.knowsSecret(r) {
			http.Error(w, "changing things from another machine needs the link that dipper printed", http.StatusForbidden)
			return
		}
		if r.Header.Get("Content-Type") != "application/json" {
			http.Error(w, "send application/json", http.StatusUnsupportedMediaType)
			return
		}
		var body Body
		decoder := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest))
		decoder.DisallowUnknownFields()
		err := decoder.Decode(&body)
		if err == nil {
			err = apply(r, body)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		d.view.expire()
		w.WriteHeader(http.StatusNoContent)
	}
}

type markRequest struct {
	Text   string `json:"text"`
	Phase  bool   `json:"phase"`
	Jammer *bool  `json:"jammer"` // a real one came on or went off
}

func (d *Dashboard) mark(_ *http.Request, request markRequest) error {
	m := store.Mark{At: time.Now(), Text: strings.TrimSpace(request.Text), Phase: request.Phase}
	if m.Text == "" || utf8.RuneCountInString(m.Text) > lineLength {
		return fmt.Errorf("a mark needs a text of 1 to %d characters", lineLength)
	}
	if request.Jammer != nil {
		m.Jammer = &store.Jammer{On: *request.Jammer, Real: true}
	}
	if err := d.options.Mark(m); err != nil {
		return err
	}
	d.Marked(m)
	return nil
}

type jammerRequest struct {
	At *hal.Position `json:"at"`
	On *bool         `json:"on"`
}

func (j jammerRequest) check() error {
	if j.At == nil || math.Hypot(float64(j.At.X), float64(j.At.Y)) > float64(farthest) {
		return fmt.Errorf("a jammer needs a position within %v of the origin", farthest)
	}
	return nil
}

func (d *Dashboard) addJammer(_ *http.Request, request jammerRequest) error {
	if err := request.check(); err != nil {
		return err
	}
	return d.options.Control.AddJammer(*request.At)
}

func (d *Dashboard) changeJammer(r *http.Request, request jammerRequest) error {
	id, err := strconv.Atoi(r.PathValue("id"))
	if err != nil {
		return errors.New("there is no such jammer")
	}
	if request.On != nil && request.At == nil {
		return d.options.Control.SwitchJammer(id, *request.On)
	}
	if err := request.check(); err != nil {
		return err
	}
	if request.On != nil {
		return errors.New("move a jammer or switch it, not both at once")
	}
	return d.options.Control.MoveJammer(id, *request.At)
}
