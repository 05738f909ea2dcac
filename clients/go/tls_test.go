package tensorwire_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	tw "tensorwire"
)

// identity is a self-signed certificate for the loopback address.
type identity struct {
	certFile, keyFile string
	pair              []tls.Certificate
	pool              *x509.CertPool
}

func newIdentity(t *testing.T, name string) identity {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(t)
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: name},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(time.Hour),
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	write := func(kind string, der []byte) string {
		file := filepath.Join(t.TempDir(), "pem")
		equal(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600), nil)
		return file
	}
	id := identity{
		certFile: write("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))(t)),
		keyFile:  write("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key))(t)),
		pool:     x509.NewCertPool(),
	}
	id.pair = []tls.Certificate{must(tls.LoadX509KeyPair(id.certFile, id.keyFile))(t)}
	id.pool.AddCert(id.pair[0].Leaf)
	return id
}

func TestTLS(t *testing.T) {
	host, user, stranger := newIdentity(t, "host"), newIdentity(t, "user"), newIdentity(t, "stranger")
	plain := serve(t)
	secure := serve(t, "--tls-cert", host.certFile, "--tls-key", host.keyFile)
	mutual := serve(t, "--tls-cert", host.certFile, "--tls-key", host.keyFile, "--tls-client-ca", user.certFile)
	for name, test := range map[string]struct {
		server  *server
		options []tw.Option
		works   bool
	}{
		"trusted":               {secure, []tw.Option{tw.WithTLS(&tls.Config{RootCAs: host.pool})}, true},
		"not in system roots":   {secure, nil, false},
		"no plaintext unasked":  {plain, nil, false},
		"plaintext to TLS":      {secure, []tw.Option{tw.WithPlaintext()}, false},
		"mutual":                {mutual, []tw.Option{tw.WithTLS(&tls.Config{RootCAs: host.pool, Certificates: user.pair})}, true},
		"mutual without a key":  {mutual, []tw.Option{tw.WithTLS(&tls.Config{RootCAs: host.pool})}, false},
		"mutual with wrong key": {mutual, []tw.Option{tw.WithTLS(&tls.Config{RootCAs: host.pool, Certificates: stranger.pair})}, false},
	} {
		c := must(tw.NewClient(test.server.address, append(test.options, tw.WithRetry(tw.RetryPolicy{MaxAttempts: 1}))...))(t)
		if _, err := tw.Encode(bounded(t), c, one, tw.EncodeOptions{}); (err == nil) != test.works {
			t.Errorf("%s: the error is %v", name, err)
		}
		c.Close()
	}
}
