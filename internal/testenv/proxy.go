package testenv

import (
	"crypto/tls"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
)

// Interceptor stands between a client and the API server, which is next.
type Interceptor func(w http.ResponseWriter, r *http.Request, next http.Handler)

// Proxy serves the API through an Interceptor, with the API server's own certificate.
func (c *Cluster) Proxy(intercept Interceptor) *httptest.Server {
	target, _ := url.Parse(c.URL) // We made it.
	forward := &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(target) },
		Transport:     &http.Transport{TLSClientConfig: &tls.Config{RootCAs: c.pool}, ForceAttemptHTTP2: true},
		FlushInterval: -1,
		ErrorLog:      log.New(io.Discard, "", 0),
	}
	return c.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { intercept(w, r, forward) }))
}
