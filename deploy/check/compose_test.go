// Package check tests the deployment files as far as that can be done with no container engine.
package check

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/compose-spec/compose-go/v2/cli"
	"github.com/compose-spec/compose-go/v2/types"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.BuildAndRun(m, "../..")) }

func compose(t *testing.T, env ...string) *types.Project {
	t.Helper()
	options, err := cli.NewProjectOptions([]string{"../../docker-compose.yml"},
		cli.WithEnv(env), cli.WithProfiles([]string{"*"}))
	Must(t, err)
	project, err := options.LoadProject(t.Context())
	Must(t, err)
	return project
}

func TestComposeIsPinnedLocalAndOrderedByHealth(t *testing.T) {
	project := compose(t)
	for name, service := range project.Services {
		Equal(t, name+" is built or pinned", service.Build != nil ||
			regexp.MustCompile(`:v?\d+\.\d+\.\d+`).MatchString(service.Image), true)
		for _, port := range service.Ports {
			Equal(t, name+" binds to", port.HostIP, "127.0.0.1")
		}
		for other, dependency := range service.DependsOn {
			Equal(t, name+" waits for the health of "+other, dependency.Condition == types.ServiceConditionHealthy &&
				project.Services[other].HealthCheck != nil, true)
		}
		for _, volume := range service.Volumes {
			if volume.Type == types.VolumeTypeBind {
				_, err := os.Stat(volume.Source)
				Must(t, err)
			}
		}
	}
	worker := project.Services["worker"]
	Equal(t, "what would stop workers from scaling", fmt.Sprint(worker.ContainerName, len(worker.Ports)), "0")
}

// onLoopback returns a container's environment and arguments, with only its addresses changed.
func onLoopback(addresses *strings.Replacer, env map[string]string, args []string) (all []string) {
	for name, value := range env {
		all = append(all, name+"="+addresses.Replace(value))
	}
	for _, arg := range args {
		all = append(all, addresses.Replace(arg))
	}
	return all
}

func get(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	Must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	Must(t, err)
	Equal(t, url, response.StatusCode, http.StatusOK)
	return string(body)
}

func TestComposeServicesRunAndExportWhatIsCharted(t *testing.T) {
	server := rig.Configured(t, "../nats/nats.conf")
	Equal(t, "every write is synced", server.JetStreamConfig().SyncAlways, true)
	get(t, fmt.Sprint("http://", server.MonitorAddr(), "/healthz"))

	collector, monitor := NewCollector(t), fmt.Sprint("127.0.0.1:", rig.FreePort(t))
	addresses := strings.NewReplacer("nats://nats:4222", server.ClientURL(),
		"http://jaeger:4318", collector.URL, "0.0.0.0:9464", monitor, "/examples", "../../examples")
	services := compose(t).Services
	settings := func(name string, args []string) []string {
		return onLoopback(addresses, services[name].Environment.ToMapping(), args)
	}
	probe := settings("worker", services["worker"].HealthCheck.Test[2:])
	rig.Finish(t, rig.Command(t, "worker", probe...)).Exits(t, 1)
	worker, _ := rig.StartWorker(t, settings("worker", services["worker"].Command)...)
	rig.Finish(t, rig.Command(t, "worker", probe...)).Exits(t, 0)
	example := rig.Publisher(t, settings("example", services["example"].Command)...).Exits(t, 0)

	var metrics string
	rig.Eventually(t, "the job is counted", func() bool {
		metrics = get(t, "http://"+monitor+"/metrics")
		return strings.Contains(metrics, "compactd_phase_duration_seconds_bucket")
	})
	checkExported(t, "worker", metrics)
	Equal(t, "exit code", worker.Stop(syscall.SIGTERM), 0)
	Has(t, example.Err, "http://127.0.0.1:16686/trace/"+collector.Spans()[0].Trace)
}

func TestComposeLogsInOnceTenantsAreIncluded(t *testing.T) {
	services := compose(t, "WORKER_PASSWORD=pw-w", "ACME_PASSWORD=pw-a", "GLOBEX_PASSWORD=pw-g").Services
	for name, value := range services["nats"].Environment.ToMapping() {
		t.Setenv(name, value)
	}
	server := rig.Configured(t, "../nats/tenants.conf")
	addresses := strings.NewReplacer("nats://nats:4222", server.ClientURL(),
		"http://jaeger:4318", NewCollector(t).URL, "0.0.0.0:9464", "127.0.0.1:0", "/examples", "../../examples")
	rig.StartWorker(t, onLoopback(addresses, services["worker"].Environment.ToMapping(), services["worker"].Command)...)
	rig.Publisher(t,
		onLoopback(addresses, services["example"].Environment.ToMapping(), services["example"].Command)...).Exits(t, 0)
}
