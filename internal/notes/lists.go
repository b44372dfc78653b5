package notes

import "strings"

// Format versions 1 and 2 had lists in the place of the log. Their lines are
// carried forward as the log's oldest entries, each under its own heading.

// listRanks has the lists whose entries are not [Ordinary].
var listRanks = map[string]Rank{
	"Files read:":                        OnlyRead,
	"Looked up, as last seen:":           OnlyRead,
	"Started, and not seen to end:":      MayHaveActed,
	"Calls that may have had an effect:": MayHaveActed,
	"Actions taken:":                     Action,
}

// listReader remembers the lines that stand above an entry.
type listReader struct{ list, folder string }

func (r *listReader) read(line string) (entry Entry, isEntry bool) {
	switch {
	case strings.HasPrefix(line, "Below, …/ stands for "):
		r.folder = line
	case !strings.HasPrefix(line, "- ") && strings.HasSuffix(line, ":"):
		r.list = line
	default:
		rank, isSpecial := listRanks[r.list]
		if !isSpecial {
			rank = Ordinary
		}
		return Entry{Line: line, Rank: rank, list: r.list, folder: r.folder}, true
	}
	return Entry{}, false
}
