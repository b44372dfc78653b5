package launch

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/compactd/compactd/internal/cli"
)

// codexConfig is the part of config.toml that says where requests go.
type codexConfig struct {
	Profile        string
	ModelProvider  string `toml:"model_provider"`
	OpenAIBaseURL  string `toml:"openai_base_url"`
	ModelProviders map[string]struct {
		BaseURL string `toml:"base_url"`
	} `toml:"model_providers"`
	Profiles map[string]struct {
		ModelProvider string `toml:"model_provider"`
	}
}

// readCodex reads config.toml and the command's own -c settings. Codex reads no variable for its base URL.
func (a *Agent) readCodex(openAI baseURL) error {
	var config codexConfig
	file := filepath.Join(cmp.Or(a.Getenv("CODEX_HOME"), inHome(".codex")), "config.toml")
	if _, err := toml.Decode(string(readSettings(file)), &config); err != nil {
		return cli.Usagef("%s is not valid TOML, so it cannot be told where Codex's requests go", file)
	}
	overrides := a.cutCodexOverrides()
	long, _ := cutFlag(a.args, "--profile")
	short, _ := cutFlag(a.args, "-p")
	profile := config.Profiles[cmp.Or(long, short, overrides["profile"], config.Profile)]
	name := cmp.Or(overrides["model_provider"], profile.ModelProvider, config.ModelProvider, "openai")

	setting, value := "model_providers."+name+".base_url", config.ModelProviders[name].BaseURL
	if name == "openai" {
		setting, value = "openai_base_url", cmp.Or(config.OpenAIBaseURL, a.Getenv("OPENAI_BASE_URL"))
	}
	value = cmp.Or(overrides[setting], value)
	if name != "openai" && value == "" || slices.Contains(a.args, "--oss") {
		a.Obstacle = "Codex's provider has no base_url in " + file
		return nil
	}
	path, err := a.takeOver(openAI, setting, value)
	if name == "openai" {
		// For the programs that Codex runs. Another provider's upstream must not get their key.
		a.paths["OPENAI_BASE_URL"], a.paths["OPENAI_API_BASE"] = path, path
	}
	a.point = func(_ *exec.Cmd, gatewayURL, _ string) ([]string, error) {
		return []string{"-c", fmt.Sprintf("%s=%q", setting, gatewayURL+path)}, nil
	}
	return err
}

// cutCodexOverrides returns the -c settings. It takes those of a base URL off the command, or they would win.
func (a *Agent) cutCodexOverrides() map[string]string {
	overrides := map[string]string{}
	var rest []string
	for i, arg := range a.args {
		rest = append(rest, arg)
		if i == 0 || a.args[i-1] != "-c" && a.args[i-1] != "--config" {
			continue
		}
		key, value, _ := strings.Cut(arg, "=")
		key = strings.TrimSpace(key)
		overrides[key] = strings.Trim(value, ` "'`)
		if key == "openai_base_url" || strings.HasSuffix(key, ".base_url") {
			rest = rest[:len(rest)-2]
		}
	}
	a.args = rest
	return overrides
}
