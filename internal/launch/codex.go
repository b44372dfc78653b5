package launch

import (
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"

	"github.com/compactd/compactd/internal/cli"
	"github.com/compactd/compactd/internal/gateway/provider"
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
	givenProfile, _ := cutCodexOverride(a.args, "profile")
	givenProvider, _ := cutCodexOverride(a.args, "model_provider")
	long, _ := cutFlag(a.args, "--profile")
	short, _ := cutFlag(a.args, "-p")
	chosen := cmp.Or(long, short, givenProfile)
	folder := cmp.Or(a.Getenv("CODEX_HOME"), a.inHome(".codex"))
	file := filepath.Join(folder, "config.toml")
	// A profile is a file that is laid over the first. Before Codex 0.134 it was a table.
	for _, layer := range []string{file, filepath.Join(folder, chosen+".config.toml")} {
		if _, err := toml.Decode(string(readSettings(layer)), &config); err != nil {
			return cli.Usagef("%s is not valid TOML, so it cannot be told where Codex's requests go", layer)
		}
	}
	profile := config.Profiles[cmp.Or(chosen, config.Profile)]
	name := cmp.Or(givenProvider, profile.ModelProvider, config.ModelProvider, "openai")

	setting, value := "model_providers."+name+".base_url", config.ModelProviders[name].BaseURL
	if name == "openai" {
		setting, value = "openai_base_url", config.OpenAIBaseURL
	}
	given, rest := cutCodexOverride(a.args, setting)
	value = cmp.Or(given, value)
	if name != "openai" && value == "" || slices.Contains(a.args, "--oss") {
		a.Obstacle = "Codex's provider has no base_url in " + file
		return nil
	}
	a.args = rest // or the user's own setting would win
	// Codex sends a ChatGPT login to its own base URL too.
	if _, err := a.takeOver(baseURL{provider: provider.ChatGPT}, setting, value); err != nil {
		return err
	}
	path, err := a.takeOver(openAI, setting, cmp.Or(value, a.Getenv("OPENAI_BASE_URL")))
	if name == "openai" {
		// For the programs that Codex runs. Another provider's upstream must not get their key.
		a.paths["OPENAI_BASE_URL"], a.paths["OPENAI_API_BASE"] = path, path
	}
	a.point = func(_ *exec.Cmd, gatewayURL, _ string) ([]string, error) {
		return []string{"-c", fmt.Sprintf("%s=%q", setting, gatewayURL+path)}, nil
	}
	return err
}

// codexOverride matches -c with its setting, in each way of writing it, once a value that stands apart has been joined.
var codexOverride = regexp.MustCompile(`(?s)^(?:-c=?|--config=)\s*([^=\s]+)\s*=(.*)$`)

// cutCodexOverride returns the last value that -c gives to a setting, and the arguments without that setting.
func cutCodexOverride(args []string, setting string) (value string, rest []string) {
	for len(args) > 0 {
		words := args[:1]
		if len(args) > 1 && (args[0] == "-c" || args[0] == "--config") {
			words = args[:2]
		}
		args = args[len(words):]
		if found := codexOverride.FindStringSubmatch(strings.Join(words, "=")); found != nil && found[1] == setting {
			value = strings.Trim(found[2], ` "'`)
		} else {
			rest = append(rest, words...)
		}
	}
	return value, rest
}
