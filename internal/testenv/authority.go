package testenv

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Authority is a throwaway certificate authority with one certificate, good
// both for a loopback server and for a cluster administrator.
type Authority struct {
	CAPEM, CertPEM, KeyPEM []byte

	pool *x509.CertPool
	pair tls.Certificate
}

// ServerName is the one DNS name in an Authority's certificate.
const ServerName = "loopback.test"

// NewAuthority creates an Authority.
func NewAuthority() (*Authority, error) {
	caKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	ca, err := cert.NewSelfSignedCACert(cert.Config{CommonName: "testenv"}, caKey)
	if err != nil {
		return nil, err
	}
	a := &Authority{pool: x509.NewCertPool()}
	a.pool.AddCert(ca)
	if a.CAPEM, err = cert.EncodeCertificates(ca); err != nil {
		return nil, err
	}
	if err := a.issue(ca, caKey); err != nil {
		return nil, err
	}
	a.pair, err = tls.X509KeyPair(a.CertPEM, a.KeyPEM)
	return a, err
}

func (a *Authority) issue(ca *x509.Certificate, caKey crypto.Signer) error {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return err
	}
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:     pkix.Name{CommonName: "admin", Organization: []string{"system:masters"}},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		DNSNames:    []string{ServerName},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().Add(7 * 24 * time.Hour),
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}, ca, key.Public(), caKey)
	if err != nil {
		return err
	}
	if a.CertPEM, err = cert.EncodeCertificates(&x509.Certificate{Raw: der}); err != nil {
		return err
	}
	a.KeyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return err
}

// Serve starts an HTTPS server on loopback. It verifies a client certificate
// if one is given.
func (a *Authority) Serve(handler http.Handler) *httptest.Server {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = true
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{a.pair}, ClientCAs: a.pool, ClientAuth: tls.VerifyClientCertIfGiven}
	server.StartTLS()
	return server
}
