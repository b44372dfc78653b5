package check

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/compactd/compactd/client"
	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
	"github.com/compactd/compactd/internal/worker"
)

// startGateway returns once the gateway is ready. Its upstream is always the stand-in.
func startGateway(t *testing.T, provider *LLM, command string, args []string) (p *rig.Process, url string) {
	t.Helper()
	p = rig.Start(t, rig.Command(t, path.Base(command), append(args, "--upstream", provider.URL)...))
	return p, p.Await(t, `gateway ready\W+url\W+([^\s"]+)`)
}

// sendPrompt returns the status code and the gateway's own status.
func sendPrompt(t *testing.T, baseURL string, prompt []byte) string {
	t.Helper()
	response, err := http.Post(baseURL+"/v1/chat/completions", "application/json", bytes.NewReader(prompt))
	Must(t, err)
	Must(t, response.Body.Close())
	return fmt.Sprint(response.StatusCode, " ", response.Header.Get("Compactd-Status"))
}

// longPrompt is above the threshold that the deployment files set.
func longPrompt() []byte { return Render("chat", User("Go."), Work("a", 40, 4000)) }

// serverWithGatewayUser starts a server from tenants.conf, with its line for gateways uncommented.
func serverWithGatewayUser(t *testing.T, passwords map[string]string) (address string) {
	t.Helper()
	for name, value := range passwords {
		t.Setenv(name, value)
	}
	folder := t.TempDir()
	rig.WriteFile(t, filepath.Join(folder, "gateway.conf"), []byte(rig.ReadFile(t, "../nats/gateway.conf")))
	accounts := strings.Replace(rig.ReadFile(t, "../nats/tenants.conf"), "# {include", "{include", 1)
	return rig.Configured(t, rig.WriteFile(t, filepath.Join(folder, "tenants.conf"), []byte(accounts))).Addr().String()
}

func composePasswords() []string {
	return []string{"WORKER_PASSWORD=pw-w", "GATEWAY_PASSWORD=pw-gw", "ACME_PASSWORD=pw-a", "GLOBEX_PASSWORD=pw-g"}
}

func TestComposeGatewaysSharePrefixesAndExportWhatIsCharted(t *testing.T) {
	for name, passwords := range map[string][]string{"open": nil, "with tenants": composePasswords()} {
		t.Run(name, func(t *testing.T) {
			services := compose(t, passwords...).Services
			service := services["gateway"]
			Equal(t, "the grace period outlasts the drain",
				time.Duration(*service.StopGracePeriod) > drainOf(t, service.Command), true)
			Equal(t, "the health check runs", service.HealthCheck.Test[1], service.Entrypoint[0])

			var address string
			if passwords == nil {
				address = rig.Configured(t, "../nats/nats.conf").Addr().String()
			} else {
				address = serverWithGatewayUser(t, services["nats"].Environment.ToMapping())
			}
			login := services["worker"].Environment.ToMapping()
			rig.Worker(t, fmt.Sprintf("nats://%s:%s@%s", login["NATS_USER"], login["NATS_PASSWORD"], address),
				worker.Config{})

			provider := NewLLM(t, nil)
			collector := NewCollector(t)
			monitor := fmt.Sprint("127.0.0.1:", rig.FreePort(t))
			addresses := strings.NewReplacer("nats:4222", address, "http://jaeger:4318", collector.URL,
				fmt.Sprint("0.0.0.0:", service.Ports[0].Target), "127.0.0.1:0",
				fmt.Sprint("0.0.0.0:", service.Ports[1].Target), monitor)
			// With a long wait, a slow machine cannot make the gateway stand in for the worker.
			args := append(onLoopback(addresses, service.Environment.ToMapping(), service.Command), "--wait=1m")
			probe := onLoopback(addresses, service.Environment.ToMapping(), service.HealthCheck.Test[2:])

			rig.Finish(t, rig.Command(t, "gateway", probe...)).Exits(t, 1)
			first, url := startGateway(t, provider, service.Entrypoint[0], args)
			rig.Finish(t, rig.Command(t, "gateway", probe...)).Exits(t, 0)
			Equal(t, "a long prompt", sendPrompt(t, url, longPrompt()), "200 compacted")
			checkExported(t, "gateway", get(t, "http://"+monitor+"/metrics"))
			Equal(t, "exit code", first.Stop(syscall.SIGTERM), 0)
			Has(t, first.Log(), `"by":"job"`)

			second, url := startGateway(t, provider, service.Entrypoint[0], args)
			Equal(t, "the same, on a new replica", sendPrompt(t, url, longPrompt()), "200 extended")
			Equal(t, "exit code", second.Stop(syscall.SIGTERM), 0)
			Lacks(t, first.Log()+second.Log(), `"level":"WARN"`, `"level":"ERROR"`)
		})
	}
}

// The test above shows that the user can share prefixes. These are the rarer things that a gateway asks of the queue.
func TestTheGatewayUserCanSendLargeJobsAndLookForLostOnesButNotAnswer(t *testing.T) {
	address := serverWithGatewayUser(t, compose(t, composePasswords()...).Services["nats"].Environment.ToMapping())
	rig.Worker(t, "nats://compactd:pw-w@"+address, worker.Config{})
	denials := make(chan error, 16)
	nc := rig.Connect(t, "nats://gateway:pw-gw@"+address,
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { denials <- err }))
	c, err := client.New(nc, client.WithTenant("acme"))
	Must(t, err)
	ctx := rig.Context(t)

	noise := make([]byte, 2<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	large := Render("chat", User(base64.StdEncoding.EncodeToString(noise)))
	result, err := c.Compact(ctx, client.Request{Threshold: 1e9, Transcript: large})
	Must(t, err)
	Equal(t, "a large payload comes back", bytes.Equal(result.Transcript, large), true)
	_, err = c.Result(ctx, client.Job{ID: "absent"})
	Equal(t, "a lost job is known as such", errors.Is(err, client.ErrUnknownJob), true)

	Must(t, nc.Publish("compact.result.acme.forged", nil))
	select {
	case first := <-denials:
		Has(t, first.Error(), "compact.result.acme.forged")
	case <-ctx.Done():
		t.Fatal("the gateway's user may write a result")
	}
}

func TestTheGatewayManifestDecodesStrictlyAndRuns(t *testing.T) {
	var config core.ConfigMap
	var deployment apps.Deployment
	var service core.Service
	Has(t, rig.ReadFile(t, "../kubernetes/kustomization.yaml"), "gateway.yaml")
	Must(t, yaml.UnmarshalStrict([]byte(rig.ReadFile(t, "../kubernetes/config.yaml")), &config))
	first, second, _ := strings.Cut(rig.ReadFile(t, "../kubernetes/gateway.yaml"), "\n---\n")
	Must(t, yaml.UnmarshalStrict([]byte(first), &deployment))
	Must(t, yaml.UnmarshalStrict([]byte(second), &service))
	pod := deployment.Spec.Template
	container := pod.Spec.Containers[0]
	ports := map[string]string{}
	for _, port := range container.Ports {
		ports[port.Name] = strconv.Itoa(int(port.ContainerPort))
	}

	Equal(t, "the Service selects", fmt.Sprint(service.Spec.Selector), fmt.Sprint(pod.Labels))
	afterPause := *pod.Spec.TerminationGracePeriodSeconds - container.Lifecycle.PreStop.Sleep.Seconds
	Equal(t, "the grace period outlasts the drain",
		time.Duration(afterPause)*time.Second > drainOf(t, container.Args), true)
	const inflightBytes = 256 << 20 // the default of --max-inflight-mib
	Equal(t, "the memory is enough", container.Resources.Limits.Memory().Value() >= 4*inflightBytes, true)
	Equal(t, "the volume of tokens", container.VolumeMounts[0].Name, pod.Spec.Volumes[0].Name)

	const token = "a-token-for-the-test"
	mounted := t.TempDir()
	rig.WriteFile(t, filepath.Join(mounted, pod.Spec.Volumes[0].Secret.Items[0].Path), []byte("acme "+token))
	cluster := rig.NewCluster(t)
	rig.Worker(t, cluster.URL, worker.Config{})
	monitor := fmt.Sprint("127.0.0.1:", rig.FreePort(t))
	addresses := strings.NewReplacer(config.Data["NATS_URL"], cluster.URL,
		config.Data["OTEL_EXPORTER_OTLP_ENDPOINT"], NewCollector(t).URL,
		container.VolumeMounts[0].MountPath, mounted,
		"0.0.0.0:"+ports[service.Spec.Ports[0].TargetPort.StrVal], "127.0.0.1:0",
		"0.0.0.0:"+pod.Annotations["prometheus.io/port"], monitor)
	args := onLoopback(addresses, environmentOf(t, container, config), container.Args)
	_, url := startGateway(t, NewLLM(t, nil), container.Command[0], args)

	for _, probe := range []*core.Probe{container.LivenessProbe, container.ReadinessProbe} {
		get(t, "http://"+addresses.Replace("0.0.0.0:"+ports[probe.HTTPGet.Port.StrVal])+probe.HTTPGet.Path)
	}
	Equal(t, "with no token", sendPrompt(t, url, longPrompt()), "401 refused")
	Equal(t, "with a token", sendPrompt(t, url+"/_token/"+token, longPrompt()), "200 compacted")
	js, err := jetstream.New(rig.Connect(t, cluster.URL))
	Must(t, err)
	prefixes, err := js.Stream(rig.Context(t), "COMPACT_PREFIX")
	Must(t, err)
	Equal(t, "copies of the prefixes", prefixes.CachedInfo().Config.Replicas, 3)
}
