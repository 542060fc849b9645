package virtual

import (
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
)

// ErrKey says that the other end of a connection belongs to another network.
var ErrKey = errors.New("the other end holds a different network key")

// trust sets up TLS for either end. Both derive the same signing key from the network key and
// accept no other, so the handshake proves possession in both directions, and no clock matters.
func trust(networkKey [32]byte) (*tls.Config, error) {
	seed := hmac.New(sha256.New, networkKey[:])
	seed.Write([]byte("dipper channel identity 1"))
	private := ed25519.NewKeyFromSeed(seed.Sum(nil))
	public := private.Public().(ed25519.PublicKey)
	certificate, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{}, &x509.Certificate{}, public, private)
	if err != nil {
		return nil, err
	}
	return &tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		ClientAuth:             tls.RequireAnyClientCert,
		SessionTicketsDisabled: true,
		InsecureSkipVerify:     true, // VerifyConnection pins the key instead
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !public.Equal(state.PeerCertificates[0].PublicKey) {
				return ErrKey
			}
			return nil
		},
	}, nil
}
