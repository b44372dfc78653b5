package test

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"testing"

	"github.com/nats-io/nkeys"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

func TestCredentialsAndTLS(t *testing.T) {
	t.Parallel()
	https := httptest.NewTLSServer(nil) // for its certificate, which is valid for 127.0.0.1
	https.Close()
	keyBytes, err := x509.MarshalPKCS8PrivateKey(https.TLS.Certificates[0].PrivateKey)
	Must(t, err)
	cert := rig.TempFile(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: https.Certificate().Raw}))
	key := rig.TempFile(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyBytes}))
	user, err := nkeys.CreateUser()
	Must(t, err)
	public, _ := user.PublicKey()
	seed, _ := user.Seed()

	for config, env := range map[string][]string{
		`authorization {token: "s3cret"}`:                           {"NATS_TOKEN=s3cret"},
		`authorization {user: u, password: "s3cret"}`:               {"NATS_USER=u", "NATS_PASSWORD=s3cret"},
		`authorization {users: [{nkey: ` + public + `}]}`:           {"NATS_NKEY=" + rig.TempFile(t, seed)},
		fmt.Sprintf(`tls {cert_file: %q, key_file: %q}`, cert, key): {"NATS_CA=" + cert},
	} {
		address := rig.Configured(t, rig.TempFile(t, []byte(config))).Addr().String()
		w, _ := rig.StartWorker(t, append(env, "--nats", address)...)
		rig.Publisher(t, append(env, "compact", example, "--threshold=5000", "--nats", address)...).Exits(t, 0)
		refused := rig.Publisher(t, "compact", example, "--threshold=5000", "--nats",
			"nats://x:s3cret-guess@"+address).Exits(t, 1)
		Has(t, refused.Err, "cannot connect to NATS")
		Lacks(t, refused.Err+w.Log(), "s3cret")
	}
}
