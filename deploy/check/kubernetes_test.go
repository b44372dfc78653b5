package check

import (
	"fmt"
	"maps"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	networking "k8s.io/api/networking/v1"
	policy "k8s.io/api/policy/v1"
	"sigs.k8s.io/yaml"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

// scaledObject is the part of KEDA's resource that the manifests use.
type scaledObject struct {
	APIVersion, Kind string
	Metadata         struct{ Name string }
	Spec             struct {
		ScaleTargetRef                   struct{ Name string }
		MinReplicaCount, MaxReplicaCount int
		Triggers                         []struct {
			Type     string
			Metadata struct{ NatsServerMonitoringEndpoint, Account, Stream, Consumer, LagThreshold string }
		}
	}
}

func TestManifestsDecodeStrictlyAndTheirWorkersRun(t *testing.T) {
	var config core.ConfigMap
	Must(t, yaml.UnmarshalStrict([]byte(rig.ReadFile(t, "../kubernetes/config.yaml")), &config))
	cluster, standIn := rig.NewCluster(t), NewLLM(t, nil)
	js, err := jetstream.New(rig.Connect(t, cluster.URL))
	Must(t, err)

	loginAs := rig.Tenants(t, "../nats/tenants.conf", func(string) bool { return true })
	login, err := rig.Connect(t, loginAs(config.Data["NATS_USER"])).RequestWithContext(rig.Context(t),
		"$SYS.REQ.USER.INFO", nil)
	Must(t, err)

	for _, stage := range []string{"prepass", "summarize"} {
		var deployment apps.Deployment
		var scaler scaledObject
		first, second, _ := strings.Cut(rig.ReadFile(t, "../kubernetes/"+stage+".yaml"), "\n---\n")
		Must(t, yaml.UnmarshalStrict([]byte(first), &deployment))
		Must(t, yaml.UnmarshalStrict([]byte(second), &scaler))
		pod := deployment.Spec.Template.Spec
		container := pod.Containers[0]

		drain := drainOf(t, container.Args)
		Equal(t, "the grace period outlasts the drain",
			time.Duration(*pod.TerminationGracePeriodSeconds)*time.Second >= drain+30*time.Second, true)
		env := environmentOf(t, container, config)
		env["COMPACTD_LLM_BASE_URL"] = standIn.URL
		monitor := fmt.Sprint("127.0.0.1:", rig.FreePort(t))
		addresses := strings.NewReplacer(env["NATS_URL"], cluster.URL,
			env["OTEL_EXPORTER_OTLP_ENDPOINT"], NewCollector(t).URL,
			fmt.Sprint("0.0.0.0:", container.Ports[0].ContainerPort), monitor)
		rig.StartWorker(t, onLoopback(addresses, env, container.Args)...)
		get(t, "http://"+monitor+container.LivenessProbe.HTTPGet.Path)
		get(t, "http://"+monitor+container.ReadinessProbe.HTTPGet.Path)

		Equal(t, "KEDA scales", scaler.Spec.ScaleTargetRef.Name, deployment.Name)
		for _, trigger := range scaler.Spec.Triggers {
			_, err := js.Consumer(t.Context(), trigger.Metadata.Stream, trigger.Metadata.Consumer)
			Must(t, err)
			Has(t, string(login.Data), `"account":"`+trigger.Metadata.Account+`"`)
		}
	}
	rig.Publisher(t, "compact", rig.TempFile(t, Render("chat", User("Go."), Talk("t", 12, 400))),
		"--threshold=3000", "--nats", cluster.URL).Exits(t, 0)
	Equal(t, "the key", standIn.Requests()[0].Header.Get("Authorization"), "Bearer secret-llm-key")
}

// environmentOf gives each secret a value of its own.
func environmentOf(t *testing.T, container core.Container, config core.ConfigMap) map[string]string {
	t.Helper()
	env := map[string]string{}
	for _, source := range container.EnvFrom {
		Equal(t, "the settings come from", source.ConfigMapRef.Name, config.Name)
		maps.Copy(env, config.Data)
	}
	for _, variable := range container.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
			env[variable.Name] = variable.Value
		case from.SecretKeyRef != nil:
			env[variable.Name] = "secret-" + from.SecretKeyRef.Key
		default:
			Equal(t, variable.Name+" comes from", from.ConfigMapKeyRef.Name, config.Name)
			env[variable.Name] = config.Data[from.ConfigMapKeyRef.Key]
			Equal(t, variable.Name+" is set", env[variable.Name] != "", true)
		}
	}
	return env
}

func drainOf(t *testing.T, args []string) time.Duration {
	t.Helper()
	flag := regexp.MustCompile(`--drain[= ](\S+)`).FindStringSubmatch(strings.Join(args, " "))
	drain, err := time.ParseDuration(flag[1])
	Must(t, err)
	return drain
}

func TestTheGuardsSelectTheGatewayAndNameItsPorts(t *testing.T) {
	var gateway apps.Deployment
	var budget policy.PodDisruptionBudget
	var network networking.NetworkPolicy
	deployment, _, _ := strings.Cut(rig.ReadFile(t, "../kubernetes/gateway.yaml"), "\n---\n")
	first, second, _ := strings.Cut(rig.ReadFile(t, "../kubernetes/guards.yaml"), "\n---\n")
	Must(t, yaml.UnmarshalStrict([]byte(deployment), &gateway))
	Must(t, yaml.UnmarshalStrict([]byte(first), &budget))
	Must(t, yaml.UnmarshalStrict([]byte(second), &network))
	pod := gateway.Spec.Template
	container := pod.Spec.Containers[0]

	Equal(t, "what the budget selects", fmt.Sprint(budget.Spec.Selector.MatchLabels), fmt.Sprint(pod.Labels))
	Equal(t, "what the policy selects", network.Spec.PodSelector.MatchLabels["app"], pod.Labels["app"])
	for i, port := range container.Ports {
		rule := network.Spec.Ingress[i]
		Equal(t, "the port", rule.Ports[0].Port.StrVal, port.Name)
		Equal(t, "that any pod may reach "+port.Name, len(rule.From) == 0, port.Name == "agents")
	}
	Equal(t, "seccomp", container.SecurityContext.SeccompProfile.Type, core.SeccompProfileTypeRuntimeDefault)
}
