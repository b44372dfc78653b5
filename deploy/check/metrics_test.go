package check

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	. "github.com/compactd/compactd/internal/testkit"
	"github.com/compactd/compactd/internal/testkit/rig"
)

var (
	metricName = regexp.MustCompile(`compactd_\w+`)
	grouping   = regexp.MustCompile(`\bby \(([^)]*)\)`)
	matcher    = regexp.MustCompile(`(\w+)=~?"`)
)

// checkExported requires each metric and label that is charted or alerted on for a "worker" or a "gateway".
func checkExported(t *testing.T, command, metrics string) {
	t.Helper()
	checked := 0
	for _, query := range queries(t) {
		names := metricName.FindAllString(query, -1)
		Equal(t, query+" names a metric", len(names) > 0, true)
		for _, name := range names {
			if strings.HasPrefix(name, "compactd_gateway_") != (command == "gateway") {
				continue
			}
			checked++
			series := strings.Join(regexp.MustCompile(`(?m)^`+name+`[{ ].*`).FindAllString(metrics, -1), "\n")
			Has(t, series, name)
			for _, label := range labelsOf(query) {
				Has(t, series, label+`="`)
			}
		}
	}
	Equal(t, "some query is about the "+command, checked > 0, true)
}

// labelsOf returns the labels that a query groups or selects by.
func labelsOf(query string) (labels []string) {
	for _, match := range grouping.FindAllStringSubmatch(query, -1) {
		labels = append(labels, strings.Split(match[1], ", ")...)
	}
	for _, match := range matcher.FindAllStringSubmatch(query, -1) {
		labels = append(labels, match[1])
	}
	return labels
}

// queries returns those of the dashboard and of the alerts.
func queries(t *testing.T) (all []string) {
	t.Helper()
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	Must(t, json.Unmarshal([]byte(rig.ReadFile(t, "../grafana/dashboard.json")), &dashboard))
	var alerts struct {
		Groups []struct {
			Name  string
			Rules []struct {
				Alert, Expr, For    string
				Labels, Annotations map[string]string
			}
		}
	}
	Must(t, yaml.UnmarshalStrict([]byte(rig.ReadFile(t, "../prometheus/alerts.yml")), &alerts))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			all = append(all, target.Expr)
		}
	}
	for _, group := range alerts.Groups {
		for _, rule := range group.Rules {
			all = append(all, rule.Expr)
		}
	}
	return all
}

// scraped returns the port at which Prometheus scrapes each of Compose's services.
func scraped(t *testing.T) map[string]int {
	t.Helper()
	var config struct {
		Jobs []struct {
			Lookups []struct {
				Names []string
				Port  int
			} `json:"dns_sd_configs"`
		} `json:"scrape_configs"`
	}
	Must(t, yaml.Unmarshal([]byte(rig.ReadFile(t, "../prometheus/prometheus.yml")), &config))
	ports := map[string]int{}
	for _, job := range config.Jobs {
		for _, lookup := range job.Lookups {
			ports[lookup.Names[0]] = lookup.Port
		}
	}
	return ports
}

func TestPrometheusScrapesWhereServicesListen(t *testing.T) {
	services := compose(t).Services
	for _, name := range []string{"worker", "gateway"} {
		listens := services[name].Environment.ToMapping()["COMPACTD_HTTP"]
		Equal(t, name+" is scraped at", fmt.Sprint("0.0.0.0:", scraped(t)[name]), listens)
	}
}
