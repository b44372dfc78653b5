package toolcall

import (
	"fmt"
	"strings"
	"testing"

	kit "github.com/compactd/compactd/internal/testkit"
)

func TestWhichCommandsOnlyRead(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		rule, line string
		want       bool
	}{
		{"a pipe of programs that only look", "grep -rn tax . | sort | uniq -c", true},
		{"one other program spoils it", "ls && make", false},
		{"a program is known by its base name", "/usr/bin/grep tax a.go", true},
		{"a script of the project is not known", "./status.sh", false},
		{"a redirection writes", "ls > files.txt", false},
		{"a redirection alone empties a file", "> out.log", false},
		{"a device is no file", "ls 2>/dev/null", true},
		{"joining two streams writes nothing", "ls 2>&1", true},
		{"setting a variable changes no file", "export LANG=C; N=3; ls", true},
		{"a test looks", "[[ -f a.go ]] && wc -l a.go", true},
		{"a loop is what its body is", "for f in *.go; do wc -l $f; done", true},
		{"a branch counts although it may be skipped", "if test -f a; then rm a; fi", false},
		{"sed shows", "sed s/a/b/ a.go", true},
		{"sed edits in place", "sed -Ei s/a/b/ a.go", false},
		{"sed edits in place by its long option", "sed --in-place s/a/b/ a.go", false},
		{"perl may do anything", "perl -ne print a.go", false},
		{"find looks", "find . -name '*.go'", true},
		{"find deletes", "find . -name '*.o' -delete", false},
		{"find runs something", `find . -delete -exec ls {} \;`, false},
		{"xargs is the program that it runs", "ls | xargs -n 1 wc -l", true},
		{"xargs removes", "ls | xargs rm", false},
		{"git shows history", "git -C repo --no-pager log -3", true},
		{"git lists branches", "git branch -a", true},
		{"git deletes a branch with an option that also lists", "git branch -r -d origin/topic", false},
		{"a patch from elsewhere may change anything", "apply_patch < fix.patch", false},
		{"a long option of a shell gives no script", "bash --norc ls", false},
		{"git makes a branch", "git branch topic", false},
		{"git adds a remote", "git remote add fork ../fork", false},
		{"git commits", "git commit -am fix", false},
		{"a known tool lists", "kubectl --context prod get pods", true},
		{"the verb of gh follows its noun", "gh -R shop/cart issue list", true},
		{"an unknown tool's verb says nothing", "shopctl list", false},
		{"an inner shell is its script", `sh -c "ls; pwd"`, true},
		{"a shell may be handed a here-document", "bash <<'EOF'\nls\nEOF", true},
		{"a shell runs a file", "bash deploy.sh", false},
		{"text that is not Bash is not guessed at", "ls (", false},
	} {
		kit.Equal(t, c.rule, shell(c.line).OnlyReads(), c.want)
	}
}

func TestWhichCommandsActOutsideTheWorkingFolder(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		rule, line string
		want       bool
	}{
		{"a push", "git -c push.default=current push", true},
		{"a push that only pretends", "git push -n origin main", false},
		{"a push in a comment", "ls # then git push", false},
		{"a push in a commit message", `git commit -m "git push later"`, false},
		{"a pull request", "gh pr merge 7 --squash", true},
		{"its help", "gh pr merge --help", false},
		{"a merge request", "glab mr create --fill", true},
		{"a change to a cluster", "kubectl -n shop delete pod web-1", true},
		{"a namespace that is named like a verb", "kubectl -n delete get pods", false},
		{"its dry run", "kubectl apply --dry-run=client -f web.yaml", false},
		{"a release", "helm upgrade web ./chart", true},
		{"a plan", "terraform plan", false},
		{"its application", "terraform apply -auto-approve", true},
		{"building an image", "docker build -t web .", false},
		{"pushing it", "docker push web", true},
		{"a batch job", "sbatch train.sh", true},
		{"a mail", "echo done | mail -s report ann@example.test", true},
		{"a download", "curl -sO https://example.test/a.tgz", false},
		{"a request with a body", "curl --data-binary @a.json https://example.test", true},
		{"a request with a method", "curl -X DELETE https://example.test/orders/7", true},
		{"data that becomes a query", "curl -G -d q=tax https://example.test", false},
		{"a request to this machine", "curl -X POST http://127.0.0.1:8080/reset", false},
		{"a call of an API with no field", "gh api repos/shop/cart", false},
	} {
		kit.Equal(t, c.rule, shell(c.line).MayAct(), c.want)
	}
}

func TestAnActionIsFoundWhereverItStands(t *testing.T) {
	t.Parallel()
	for place, line := range map[string]string{
		"after a failure":           "make || git push",
		"in a pipe":                 "git push 2>&1 | tail -1",
		"in the background":         "nohup git push &",
		"in a block":                "{ ls; git push; }",
		"in a case":                 "case $1 in up) git push;; esac",
		"in a function":             "up() { git push; }; up",
		"behind time":               "time git push",
		"behind env":                "env -u GIT_DIR TRACE=1 git push",
		"behind nice":               "nice -n 5 git push",
		"behind timeout":            "timeout -s KILL 60 git push",
		"in an argument":            `echo "$(git push)"`,
		"in backquotes":             "echo `git push`",
		"in a declaration":          "export OUT=$(git push)",
		"in a test":                 "[[ -n $(git push) ]]",
		"in a here-document":        "cat <<EOF\n$(git push)\nEOF",
		"in a here-string":          `grep main <<< "$(git push)"`,
		"as the input of a command": "wc -l < <(git push)",
		"in a shell within a shell": `bash -c "sh -c 'git push'"`,
	} {
		kit.Equal(t, place, shell(line).Effect, Act)
	}
}

func TestWhichFilesACommandReads(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ rule, line, want string }{
		{"each file once, in order", "cat b.go a.go b.go", "b.go a.go"},
		{"quotes are taken off", `cat "my notes.md" 'a.go'`, "my notes.md a.go"},
		{"an option's value is no file", "tail -n 20 app.log; nl -b a a.go", "app.log a.go"},
		{"the script of sed is no file", "sed -n 5p a.go; sed -e 5p b.go", "a.go b.go"},
		{"a search shows no file", "grep tax a.go", ""},
		{"a pattern names no one file", "cat *.go {a,b}.md", ""},
		{"nor does a variable", "cat $FILE", ""},
		{"the home folder is always the same", "cat $HOME/a.md ~/b.md", "$HOME/a.md ~/b.md"},
		{"standard input is no file", "cat - /dev/stdin", ""},
		{"a file that is copied is not shown", "cat a.go > b.go", ""},
		{"nor is one that goes into a word", "echo $(cat VERSION)", ""},
		{"a file is shown beside other work", "cat a.go; make", "a.go"},
	} {
		kit.Equal(t, c.rule, strings.Join(shell(c.line).Paths, " "), c.want)
	}
}

func TestWhichFilesACommandWrites(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ rule, line, want string }{
		{"every kind of redirection", "ls > a; ls >> b; ls &> c; ls 2> d; ls >| e", "a b c d e"},
		{"a block's redirection", "{ date; ls; } > report.txt", "report.txt"},
		{"a copy writes its destination", "cp -p a.go b.go", "b.go"},
		{"a copy into a folder keeps the name", "cp src/a.go .", "./a.go"},
		{"several files can only go into a folder", "mv a.go b.go old", "old/a.go old/b.go"},
		{"a link", "ln -s releases/7 current", "current"},
		{"perl edits in place", "perl -i -pe s/a/b/ a.go", "a.go"},
		{"a removed file is not written", "rm a.go", ""},
		{"what a program writes by itself is not known", "go build -o shop", ""},
		{"a computed name is not known", "ls > $OUT", ""},
		{"a step after && runs unless the command fails", "make && touch built", "built"},
		{"a step after || may be skipped", "make || touch broken", ""},
		{"so may a loop's body", "while read l; do echo $l >> seen; done", ""},
		{"and a substitution there", "if true; then echo $(touch a); fi", ""},
		{"and an inner shell in a branch", "if true; then sh -c 'touch a'; fi; touch b", "b"},
	} {
		kit.Equal(t, c.rule, strings.Join(shell(c.line).Written, " "), c.want)
	}
}

func TestAFileIsNamedFromWhereTheCommandStarts(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ rule, before, want string }{
		{"moves add up", "cd shop && cd tax", "shop/tax/a.go"},
		{"a move up", "cd shop/tax; cd ..", "shop/a.go"},
		{"an absolute move forgets the others", "cd shop; cd /srv", "/srv/a.go"},
		{"an option is no folder", "cd -P shop", "shop/a.go"},
		{"a move back", "cd shop; cd tax; cd -", "shop/a.go"},
		{"a move home", "cd shop; cd", "~/a.go"},
		{"pushd moves", "pushd shop", "shop/a.go"},
		{"popd moves back", "pushd shop; popd", "a.go"},
		{"a variable stays as it was written", `cd "$BUILD/out"`, "$BUILD/out/a.go"},
		{"a block's move lasts", "{ cd shop; }", "shop/a.go"},
		{"a subshell's move ends with it", "cd shop; (cd tax; ls)", "shop/a.go"},
		{"so does a substitution's", "echo $(cd tax && pwd)", "a.go"},
		{"and an inner shell's", "sh -c 'cd tax'", "a.go"},
	} {
		kit.Equal(t, c.rule+": read", strings.Join(shell(c.before+"; cat a.go").Paths, " "), c.want)
		kit.Equal(t, c.rule+": written", strings.Join(shell(c.before+"; touch a.go").Written, " "), c.want)
	}
}

func TestTheWorkingFolderOfACallComesFirst(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"cat a.go":                   "/work/a.go",
		"cd tax && cat ../a.go":      "/work/a.go",
		"cd tax && sh -c 'cat a.go'": "/work/tax/a.go",
		"cat /etc/hosts":             "/etc/hosts",
		"cd /srv && cat a.go":        "/srv/a.go",
		"cd tax && apply_patch <<'EOF'\n*** Update File: a.go\nEOF": "/work/tax/a.go",
	} {
		use := describe("shell", kit.JSON(kit.Object("command", line, "workdir", "/work")))
		kit.Equal(t, line, strings.Join(use.Paths, " "), want)
	}
}

func TestThousandsOfMovesLeaveAPathShort(t *testing.T) {
	t.Parallel()
	use := shell(strings.Repeat("cd sub; ", 5000) + "cat a.go")
	kit.Equal(t, "only reads", use.OnlyReads(), true)
	kit.Equal(t, "short", len(use.Paths[0]) < 1000, true)
}

func TestExitZeroCountsOnlyIfNoFailureCanHideBehindIt(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"make":                     "exit 0",
		"make && make test":        "exit 0",
		"ls; make":                 "exit 0",
		"ls | make -f -":           "exit 0",
		"sh -c make":               "exit 0",
		"make; ls":                 "returned",
		"make | tail":              "returned",
		"make || true":             "returned",
		"true || make":             "returned",
		"make &":                   "returned",
		"! make":                   "returned",
		"echo $(make)":             "returned",
		"if make; then ls; fi":     "returned",
		"sh -c make | tee out.log": "returned",
	} {
		kit.Equal(t, line, Judge(shell(line), Result{Text: "Exit code 0"}).String(), want)
		kit.Equal(t, line+": a failure", Judge(shell(line), Result{Text: "Exit code 2"}).String(), "exit 2")
	}
}

func TestHowMuchOfAFileCountsAsAllOfIt(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]bool{
		"nl -ba a.md":                  true,
		"head -80 a.md":                true,
		"head -79 a.md":                false,
		"head -n200 a.md":              true,
		"head --lines=200 a.md":        true,
		"head notes-200":               false,
		"tail -n 200 a.md":             false,
		"sed -n '1,$p' a.md":           true,
		"sed -n 1,20p a.md":            false,
		"cat a.md | nl | less":         true,
		"cat a.md | nl | grep tax":     false,
		"cat a.md | cat > copy.md":     false,
		"cat a.md; grep tax README.md": true,
	} {
		kit.Equal(t, line, shell(line).shownWhole() != nil, want)
	}
}

func TestACommandsLabelShowsWhatMatters(t *testing.T) {
	t.Parallel()
	checks := strings.Repeat("make check && ", 8)
	for _, c := range []struct{ rule, line, want string }{
		{"it is one line", "make\n  make test", "bash make make test"},
		{"a move to an absolute folder is left out", "cd /work/shop && make", "bash make"},
		{"a relative one tells two commands apart", "cd shop && make", "bash cd shop && make"},
		{"no other step is left out with it", "cd /work; rm a && make", "bash cd /work; rm a && make"},
		{"a short command that acts is whole", "make && git push", "bash make && git push"},
		{"a long one shows its first action", checks + "git push fork && npm publish", "bash … git push fork"},
		{"a patch shows its files", "apply_patch '*** Add File: a.go\n+x'", "bash a.go"},
		{"a secret is masked", "API_KEY=hunter2Xy make", "bash API_KEY=[REDACTED] make"},
	} {
		kit.Equal(t, c.rule, shell(c.line).Label("bash"), c.want)
	}
}

func TestShellsWithinShellsAreReadOnlyFourDeep(t *testing.T) {
	t.Parallel()
	line := "ls"
	for depth := 1; depth <= 5; depth++ {
		line = fmt.Sprintf("sh <<'END%d'\n%s\nEND%[1]d", depth, line)
		kit.Equal(t, line, shell(line).OnlyReads(), depth <= 4)
	}
}

func TestOnlyAShortLoopIsReadOnceForEachSkill(t *testing.T) {
	t.Parallel()
	for names, want := range map[int]bool{mostUnrolled: true, mostUnrolled + 1: false} {
		use := shell("for n in" + strings.Repeat(" pdf", names) + "; do cat $n/SKILL.md; done")
		kit.Equal(t, fmt.Sprint(names, " names"), use.shownWhole() != nil, want)
	}
}
