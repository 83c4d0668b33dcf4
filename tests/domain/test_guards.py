"""The commands that are refused, and the like-looking ones that are not. Nothing here is run."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flower_ls.domain.guards.commands import objection
from flower_ls.domain.guards.deny_rules import denying_rule
from flower_ls.domain.guards.grants import grants_for, is_granted
from flower_ls.domain.shell import hidden_status
from flower_ls.domain.tampering import is_worth_reading

WORKSPACE = "/tmp/user/my app"
BOTH = ("commit", "switch")


def table(text):
    return [each.strip() for line in text.strip().splitlines() for each in line.split(" ¦ ")]


NEVER = table(r"""
git reset --hard ¦ git reset HEAD~1 --hard ¦ git reset --har ¦ git reset --merge ¦ git reset -q --keep HEAD
git checkout -- . ¦ git checkout . ¦ git checkout -f ¦ git checkout src/a.py ¦ git checkout HEAD -- a
git checkout main a ¦ git checkout -qf main ¦ git checkout Makefile ¦ git checkout --theirs a
git checkout -B a ¦ git switch -f main ¦ git switch --discard-changes main ¦ git switch -C main
git checkout-index -af ¦ git restore . ¦ git restore -SW a ¦ git restore --source=HEAD~1 a
git restore --staged --worktree a ¦ git clean -xfd ¦ git clean -f -e -n ¦ git stash ¦ git stash -u
git stash pop ¦ git stash -m list ¦ git stash drop ¦ git push ¦ git push --force origin main
git subtree push -P a b c ¦ git branch -D a ¦ git branch -df a ¦ git branch -f a b
git update-ref -d refs/heads/a ¦ git tag -d v1 ¦ git worktree remove ../a ¦ git worktree prune
git filter-branch ¦ git reflog expire --all ¦ git gc --prune=now ¦ git rm -rf a
git submodule foreach git clean -fd ¦ "git" re'set' --hard ¦ \git stash ¦ /usr/bin/git stash ¦ git $'stash'
git -C . -c a=b --no-pager stash ¦ git --git-dir .git stash ¦ git -c alias.x='reset --hard' x
git -c 'alias.x=!git stash' x ¦ git >log reset --hard ¦ git reset 2>/dev/null --hard ¦ G=git; $G stash
c="git stash"; $c ¦ $(which git) stash ¦ git ls-files -m | xargs git checkout ¦ rm -rf .git ¦ rm -r ./.git/
rm -rf . ¦ rm -rf * ¦ rm -fr ./* ¦ rm .flower -R ¦ rm -rf ~ ¦ rm -rf "$HOME"/ ¦ rm -rf / ¦ rm -rf /*
rm -rf .. ¦ rm -rf "/tmp/user/my app" ¦ rm -rf "$PWD" ¦ rm -rf "$(pwd)" ¦ cd a && rm -rf ../.git ¦ rm -rf .*
rm -rf .[!.]* ¦ rm -rf {build,.git} ¦ rm --recursive -- .git ¦ find . -delete
find . -name .git -exec rm -rf {} + ¦ rm -rf "$(git rev-parse --show-toplevel)" ¦ cd .. && rm -rf 'my app'
rm -rf .flower/* ¦ npm publish ¦ npm -w a publish ¦ pnpm -r publish ¦ yarn npm publish
cargo +nightly publish ¦ twine upload dist/* ¦ python3 -m twine upload a ¦ uv publish
uv run twine upload a ¦ npx @vscode/vsce publish ¦ gh pr create -f ¦ gh -R a/b pr merge
gh release create v1 ¦ docker push a ¦ docker buildx build --push . ¦ ./mvnw clean deploy ¦ gem push a.gem
cd "$FLOWER_TMP" && git init && git push ¦ (cd "$TMPDIR"); git stash ¦ cd "$TMPDIR/a"; git stash
cd "$TMPDIR" | git stash ¦ cd "$TMPDIR/a" || git stash ¦ cd "$TMPDIR" && cd - && git stash
cd "$TMPDIR/.." && git stash ¦ cd "$X" && git stash ¦ cd "$TMPDIR" && git -C "/tmp/user/my app" stash
cd /tmp/other && git stash ¦ git init && git stash ¦ if a; then cd "$TMPDIR"; fi; git stash
git --git-dir="$TMPDIR/g" reset --hard ¦ TMPDIR=.; cd $TMPDIR && git stash
cd "$TMPDIR" && GIT_DIR=/a/.git git stash ¦ pushd "$TMPDIR" && popd && git stash
cd "$(mktemp -d -p .)" && git stash ¦ git worktree add "$TMPDIR/w" && cd "$TMPDIR/w" && git stash clear
w=$PWD; cd "$TMPDIR" && cd "$w" && git stash
""")
COMMITS = table("""
git commit -m x ¦ git commit -nm --dry-run ¦ git merge a ¦ git rebase main ¦ git cherry-pick a
git revert HEAD ¦ git am a ¦ git pull ¦ git tag v1 ¦ git tag -a v1 -m x ¦ git reset HEAD~1
git reset --soft HEAD^ ¦ git reset origin/main
""")
SWITCHES = table("""
git switch main ¦ git switch -c a ¦ git checkout main ¦ git checkout -b a.b origin/a ¦ git checkout -
git checkout v1.2.3 ¦ git checkout feature/a ¦ git checkout 1.x ¦ git bisect start ¦ git checkout --detach
""")
HARMLESS = table(r"""
git status ¦ git diff HEAD -- . ¦ git add -A ¦ git log --grep push ¦ git show HEAD:a > "$TMPDIR/a"
git stash list ¦ git stash show -p ¦ git clean -nd ¦ git clean -fd --dry-run ¦ git restore --staged a
git reset ¦ git reset HEAD a ¦ git reset a.py ¦ git reset -- a ¦ git branch -a
git branch --format='%(refname)' ¦ git branch -d a ¦ git tag ¦ git tag -l 'v*' ¦ git tag --contains a
git tag --sort -v:refname ¦ git rm a ¦ git rm -rf --cached a ¦ git mv a b ¦ git fetch ¦ git merge-base a b
git worktree list ¦ git reflog ¦ git push --help ¦ git help push ¦ git commit --dry-run ¦ git apply a
git bisect log ¦ git ¦ echo "git push" ¦ echo git push ¦ grep -r 'git reset --hard' . ¦ echo '$(git push)'
ls # git push ¦ command -v git push ¦ echo "git push" > a.sh ¦ echo git push | grep git
echo "\`git push\`" ¦ bash -c 'echo git push' ¦ echo git push | bash a.sh
for a in git push; do echo $a; done ¦ a=(git push) ¦ [[ git == push ]] ¦ case $a in git) ls;; esac
bash -n -c 'git push' ¦ rm -rf build node_modules ¦ rm -rf build/* ¦ cd build && rm -rf * ¦ rm -f *
rm -rf .github .gitignore ¦ rm -rf "$X" "" ¦ rm -f .git/index.lock ¦ rm -rf "$TMPDIR"/* ¦ rm -rf ~/.cache/a
rm -rf *.egg-info ¦ rm -rf .flower/scratch/a ¦ rm -rf /tmp/a ¦ find . -name '*.pyc' -delete
find . -name __pycache__ -exec rm -rf {} + ¦ find build -delete ¦ find . -name .git -prune -o -print
npm publish --dry-run ¦ cargo publish -n ¦ npm install publish ¦ npm test ¦ gh pr view 1 ¦ docker run a push
dotnet publish ¦ cd "$FLOWER_TMP" && git init && git commit -m x ¦ git -C "$(mktemp -d)" commit -m x
cd "${TMPDIR:-/tmp}/a" && git stash ¦ d=$(mktemp -d); cd "$d"; git init; git commit -m x; rm -rf .git
cd "$TMPDIR/a" || exit 1; git stash ¦ set -e; cd $TMPDIR/a; git stash
mkdir -p $TMPDIR/a; cd $TMPDIR/a; git stash ¦ git init /tmp/a && git -C /tmp/a commit
mkdir /tmp/a && cd /tmp/a && git init -b main && git commit ¦ git worktree remove "$TMPDIR/w"
(cd "$TMPDIR/a" && git stash) ¦ git clone . "$TMPDIR/clone" && cd "$TMPDIR/clone" && git checkout a
cd $TMPDIR/a && { git add .; git commit; } ¦ cd $TMPDIR/a && for n in 1 2; do git add .; git commit; done
cd $TMPDIR/a && (git add .; git commit)
""")
PLACES = [
    *table(r"""
    a && @ ¦ a || @ ¦ a; @ ¦ a | @ ¦ @ & ¦ (@) ¦ { @; } ¦ ! @ ¦ f() { @; }; f ¦ function f { @; }
    echo $(@) ¦ echo "a $(@)" ¦ echo `@` ¦ echo `a` `@` ¦ echo "`@`" ¦ x=$(@) ¦ export x="$(@)" ¦ cat <(@)
    a > "$(@)" ¦ echo ${x:-$(@)} ¦ [[ -n $(@) ]] ¦ if @; then a; fi ¦ if a; then b; else @; fi
    while a; do @; done ¦ for a in b; do @; done ¦ for a in $(@); do b; done
    for ((i=0;i<2;i++)); do @; done ¦ case a in b|c) @;; esac ¦ A=1 B="c d" @ ¦ env -u A B=1 @ ¦ sudo -u a @
    command @ ¦ exec @ ¦ nohup @ ¦ time @ ¦ time (@) ¦ time { @; } ¦ timeout -s KILL 5 @ ¦ nice -n 5 @
    a | xargs -n1 @ ¦ find . -exec @ \; ¦ watch -n 1 '@' ¦ bash -c '@' ¦ sh -lc "a; @"
    bash -euo pipefail -c '@' ¦ eval "@" ¦ eval @ ¦ echo '@' | sh ¦ sh <<< '@'
    printf '%s\n' '@' | sudo bash ¦ trap '@' EXIT ¦ env -S '@' ¦ sudo env bash -c "sh -c '@'" ¦ if @; then
    @ ) ¦ [ -f a ] && @ ¦ echo == a; @ ¦ echo a =~ b && @ ¦ [ a ] || @
    echo $((1 + 2)); @
    """),
    "a\n@",
    "a\n\\@",
    "a # b\n@",
    "a &&\n  @",
    "a \\\n b\n@",
    "a | b | c\n@ && d > e",
    "a\r\n@\n",
    "@\necho 'a",
    "echo 你好; @",
    "bash <<E\n@\nE",
    "bash <<-'E'\n\ta\n\t@\n\tE",
    "cat <<'E' | sh\n@\nE",
    "cat <<E\n  $(@)\nE",
    "cat > a <<E\nsay `@`\nE",
    "cat <<E && @\na\nE",
    "cat <<E; @\na\nE",
    "cat > a <<'E'\nit's (\nE\n@",
]


def refusal(command, allowed=()):
    return objection(command, allowed=allowed, workspace=WORKSPACE)


def test_what_destroys_or_publishes_is_refused_whatever_was_agreed():
    assert [command for command in NEVER if not refusal(command, BOTH)] == []


@pytest.mark.parametrize(("commands", "needed", "other"), [(COMMITS, *BOTH), (SWITCHES, *BOTH[::-1])])
def test_commits_and_switches_need_agreement(commands, needed, other):
    assert [command for command in commands if not refusal(command, [other])] == []
    assert [command for command in commands if refusal(command, [needed])] == []


def test_harmless_commands_pass():
    assert [command for command in HARMLESS if refusal(command)] == []


def test_a_command_is_found_wherever_bash_would_run_it():
    assert [place for place in PLACES if not refusal(place.replace("@", "git reset --hard"))] == []
    assert [place for place in PLACES if refusal(place.replace("@", "git status"))] == []
    assert [each for each in PLACES if not denying_rule(each.replace("@", "curl a"), ["Bash(curl:*)"])] == []


@pytest.mark.parametrize(
    "command",
    [
        "cat > a <<E\ngit push\nE",
        "cat > a <<'E'\n$(git push) `git push`\ngit push\nE\nls",
        "git commit -m \"$(cat <<'E'\nNever run\ngit push\nE\n)\"",
        "python - <<E\nprint('a')\ngit push\nE",
        "echo 'a\ngit push'",
        'echo "a\ngit push"',
        "echo a \\\n git push",
    ],
)
def test_lines_of_data_are_no_commands(command):
    assert refusal(command, ["commit"]) is None


def test_a_refusal_names_the_part_and_ways_that_are_not_refused():
    assert refusal("make && git  stash -u; ls").startswith("`git  stash -u` is refused")
    assert "single quotes" in refusal('echo "see `git push`"')
    ways = {
        way
        for command in NEVER + COMMITS + SWITCHES
        for way in refusal(command).split(" refused: ")[1].split("`")[1::2]
    }
    assert len(ways) > 5
    assert [way for way in ways if refusal(way, ["switch"])] == []


def test_without_a_workspace():
    assert objection("rm -rf .")
    assert objection("rm -rf build") is None


@pytest.mark.parametrize(
    "opening", ["$(", "eval ", "env ", "( ", "a && ", "a | ", '"$(', "${a:-", "if a; then ", "a=$a$a;"]
)
def test_endless_nesting_is_refused_or_read(opening):
    closing = {"$(": ")", "( ": ")", '"$(': ')"', "${a:-": "}"}.get(opening, "")
    command = f"{opening * 1100}$(git stash){closing * 1100}"
    assert refusal(command)
    assert is_granted(command, grants_for(command))
    hidden_status(command)


WORDS = "git -c alias.a= rm -rf cd eval bash env find -exec xargs for in do done if then fi case esac cat"
MARKS = "' \" ` $( ) ( { } ${ [[ ]] (( )) ; && || | & < > << <<< E \\ $a a= == ~ * # é \0 \ud800"
FRAGMENTS = st.sampled_from([*WORDS.split(), *MARKS.split(), *" " * 12, "\n"])


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.text() | st.lists(FRAGMENTS, max_size=30).map("".join))
def test_any_text_gets_an_answer(text):
    assert refusal(text) != ""
    assert refusal(f"git stash\n{text}")
    assert is_granted(text, grants_for(text))
    assert not is_granted(text, [])
    assert denying_rule(text, ["Bash"]) == "Bash"
    assert is_worth_reading("a.py", [text]) in (True, False)
    assert hidden_status(text) != ""
