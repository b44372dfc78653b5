package gateway

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// Network is how an agent would reach its provider, so that a gateway in another process can do the same.
type Network struct {
	Proxy httpproxy.Config
	// Authorities are files of certificates to trust beside the system's, such as a company's.
	Authorities []string
}

var authorityVariables = []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "CODEX_CA_CERTIFICATE", "REQUESTS_CA_BUNDLE"}

// NetworkOf reads an agent's variables.
func NetworkOf(getenv func(string) string) *Network {
	either := func(name string) string { return cmp.Or(getenv(name), getenv(strings.ToLower(name))) }
	n := &Network{Proxy: httpproxy.Config{
		HTTPProxy: either("HTTP_PROXY"), HTTPSProxy: either("HTTPS_PROXY"), NoProxy: either("NO_PROXY"),
	}}
	for _, name := range authorityVariables {
		if file, err := filepath.Abs(getenv(name)); err == nil && getenv(name) != "" {
			n.Authorities = append(n.Authorities, file)
		}
	}
	return n
}

func newTransport(network *Network) *http.Transport {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DisableCompression = true // or it would ask for gzip by itself, and hand on other bytes than it got
	transport.MaxIdleConns = 0
	transport.MaxIdleConnsPerHost = 256
	if network == nil {
		return transport
	}
	proxy := network.Proxy.ProxyFunc()
	transport.Proxy = func(r *http.Request) (*url.URL, error) { return proxy(r.URL) }
	if len(network.Authorities) == 0 {
		return transport // which loads the system's certificates only once it needs them
	}
	if trusted, err := x509.SystemCertPool(); err == nil {
		for _, file := range network.Authorities {
			certificates, _ := os.ReadFile(file) // without it, each request says that the authority is unknown
			trusted.AppendCertsFromPEM(certificates)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: trusted}
	}
	return transport
}
