"""A mistake that can be known refuses the run before its first step, and a sound document passes."""

import json

import pytest

from perdure.errors import WorkflowCandidateError
from perdure.runs.load import Document
from perdure.runs.validate import validate
from support.project import fence

FIRST = fence("echo ran >> ledger")
HEAD = """\
---
title: Release
props:
  version: {type: string, default: "1.2"}
  dry-run: {type: boolean, default: false}
  repo: {type: string, default: r}
  tag: {type: string}
  stage: {enum: [test, prod], default: test}
workflow:
  env: [REGION]
---
"""
RESULT = fence("echo db1", 'bash exec as="leader"')


def fences(*scripts):
    return "".join(script if script.startswith(("```", "<")) else fence(script) for script in scripts)


def diagnostics(project, source, name="flow.md"):
    path = project.write(name, source)
    return validate(lambda report: Document(path, None, None, report), guessing=False)[1]


def refusal(project, source, **options):
    project.env["REGION"] = "eu"
    with pytest.raises(WorkflowCandidateError) as raised:
        project.start(source, **options)
    assert project.lines() == []
    return raised.value


# Shell state


def test_a_variable_from_an_earlier_fence_names_both_lines_and_the_remedy(project):
    source = FIRST + fences("true\nexport pw=$(echo one)", "true\npsql -c \"ALTER ROLE r PASSWORD '$pw'\"")
    error = refusal(project, source)
    assert (error.code, error.diagnostic.location.line) == ("shell.state", 10)
    assert "$pw is set on line 6" in str(error)
    assert 'exec as="name"' in str(error)


@pytest.mark.parametrize(
    "scripts",
    [
        ("dir=$(mktemp -d); ls $dir", 'rm -rf "${dir}"/*'),
        ("n=1; ls", "echo $((n + 1))"),
        ("n=1; ls", "n=$((n + 1)); echo $n"),
        ("hosts=(a b); ls", 'for h in "${hosts[@]}"; do echo $h; done'),
        ("read -r a b <<< 'x y'", "cat <<EOF\n$b\nEOF"),
        ("declare -A m; ls", "echo ${#m[@]}"),
        ("printf -v day %s x", "echo ${day:?}"),
        (": ${port:=80}", "echo $port"),
        ("if true; then mode=a; fi", "MODE=1 echo $mode"),
        ("export TOKEN=1; ls", fence("import os\nprint(os.environ['TOKEN'])", "python exec")),
        ("export TOKEN=1; ls", fence("console.log(process.env.TOKEN)", "js exec")),
        ("export TOKEN=1; ls", "sh -c 'echo $TOKEN'"),
        ("token=1; ls", "export token; ./deploy"),
        ("export DEPLOY_TO=prod", "./deploy"),
        ('PATH="$PWD/bin:$PATH"', "tool"),
        ("export AWS_PROFILE=prod\naws sts get-caller-identity", "aws s3 rm s3://x"),
        ("unset AWS_PROFILE", "./deploy"),
        ("log() { echo $1; }", "log hello"),
        ("function log {\n  echo $1\n}\nlog a", "if log b; then :; fi"),
        ("alias k=kubectl", "k get pods"),
        ("mkdir build && cd build", "rm -rf *"),
        ("cd /srv/app\necho now there", "echo x > file"),
        ("cd app", "cd src && make"),
        ("cd web && npm ci", "cd ../api && npm ci"),
        ("git clone url app\ncd app\nnpm ci", "npm test"),
        (fence("import os", "python exec"), fence("print(os.getcwd())", "python exec")),
        ("pushd app", '<File path="a">x</File>'),
        ("cd app\ntouch stamp", "cat stamp"),
        ("python -m venv v\nsource v/bin/activate\npip install x", "pytest"),
        (". v/bin/activate", fence("import requests", "python exec")),
        ("conda activate ml", "./train"),
        ("nvm use 20; npm ci", "npm test"),
        ("set -a; source .env; set +a", "./serve"),
        ("source ./lib.sh; connect $DB", "migrate $DB"),
        ('eval "$(ssh-agent -s)"', "ssh-add key"),
        ("umask 077", "echo secret > key"),
        ("shopt -s globstar", "rm **/*.o"),
        ("trap 'rm -f lock' EXIT", "./work"),
        ("./serve &", "kill $!"),
        ("<If condition={1}>\n" + fence("a=1") + "</If>\n", "echo $a"),
        ("source v/bin/activate; pip install x", "timeout -k 5 60 env A=1 pytest"),
        ("TAG=${TAG#v}; ls $TAG", "ls $TAG"),
        ("export AWS_PROFILE=a; aws s3 ls", "aws --region b s3 ls"),
        ("git clone url app; cd app; terraform init", "terraform apply"),
        ("d=$(mktemp -d); ls", "source v/bin/activate; rm -rf $d/*"),
        ("d=$(mktemp -d); ls", 'eval "$(ssh-agent)"; rm -rf $d/*'),
        ("source .env; d=$(mktemp -d); ls", "source .env; rm -rf $d/*"),
        ("TMPDIR=$(mktemp -d); ls", "rm -rf $TMPDIR/*"),
        ("USER=alice; useradd $USER", "passwd -d $USER"),
        ("pw=$(gen); ls", "for u in a b; do use $pw; done; unset pw"),
        ("pw=$(gen); ls", 'for u in a b; do pw="$pw" ./use; done'),
        ("d=a; ls", "d=$d/x; for f in a; do rm -r $d; done"),
        ("STAGE=prod; ls $STAGE", "deploy ${STAGE:-staging}"),
        ("DRY=1; ls $DRY", '[ -n "${DRY:-}" ] || wipe'),
        ("a=2; ls", "[[ a -gt 1 ]] && wipe"),
        ("DRY=1; ls", "[[ -v DRY ]] || wipe"),
        ("tidy() { ls; }; ls", "trap tidy EXIT; ls"),
        ("d=$(mktemp -d); ls", "trap 'rm -rf $d/*' EXIT; ls"),
        ("export V=1; ls", "envsubst '$V' < t"),
        ("export V=1; envsubst < a", "envsubst < b"),
        ("export PW=1; ls", "docker run --rm -e PW image"),
        ("export PW=1; ls", "bash -ec 'use $HOME $PW'"),
        ("export PW=1; ls", "bash <<'E'\nuse $PW\nE"),
        ("export PW=1; ls", "jq -n '$ENV.PW'"),
        ("export DATABASE_URL=x; psql $DATABASE_URL", "alembic upgrade head"),
        ("mkdir build; cd build; pwd", "rm -rf *"),
        ("cd infra\nterraform init", "terraform apply"),
        ("cd $(mktemp -d) && curl -O https://x/a.tgz", "tar xf a.tgz"),
    ],
)
def test_shell_state_that_a_later_fence_relies_on(project, scripts):
    assert refusal(project, FIRST + fences(*scripts)).code == "shell.state"


@pytest.mark.parametrize(
    "scripts",
    [
        ("a=1; echo $a", "a=2; echo $a"),
        ("for f in *; do echo $f; done", "for f in *; do echo $f; done"),
        ("i=0; ls", "for ((i = 0; i < 2; i++)); do echo $i; done"),
        ("line=x; ls", "ls | while IFS= read -r line; do echo $line; done"),
        ("a=1; ls", "echo '$a' \\$a # $a\ncat <<'E'\n$a\nE"),
        ("A=1 make", "echo $A"),
        ("(a=1; cd x); b=$(cd y && pwd); echo $b", "ls; echo $a"),
        ("f() { local a=1; cd /; }; f", "ls; echo $a"),
        ("PORT=${PORT:-80}; ls $PORT", "ls ${PORT:-80}"),
        ("REGION=us; ls $REGION", "ls $REGION"),
        ("a=1; echo a=$a > vars", ". ./vars; echo $a"),
        ("export CC=clang; make", "make install"),
        ("export AWS_PROFILE=a; aws s3 ls", "AWS_PROFILE=b aws s3 ls"),
        ("export PW=1; login; unset PW", "ls"),
        ('PATH="bin:$PATH"; tool', "echo $PATH $HOME"),
        ("cd web && npm ci", "cd api && make"),
        ("cd web && npm ci", "ls"),
        ("cd ../web && npm ci", "cd ../api && npm ci"),
        ("f() { return $?; }; f", "false || echo $?"),
        ("cd web\nmake\ncd ..", "ls"),
        ("pushd web\nmake\npopd", "ls"),
        ("cd web\nmake", "ls web/out"),
        ("ls", "mkdir x; cd x"),
        ("mkdir x; cd x", "echo done"),
        ("mkdir x; cd x", '<Dir path="x">\n' + fence("ls") + "</Dir>"),
        ("source v/bin/activate; pip install x", "source v/bin/activate; pytest"),
        ("source v/bin/activate; pip install x", "v/bin/pytest; git status"),
        ("start() { ls; }; start", "case $1 in\n  stop | start) ls ;;\n  start) ;;\nesac"),
        ("log() { echo; }; log", "log() { echo; }; log; git log"),
        ("set -x; make; set +x", "ls"),
        ("t=$(mktemp); ls $t; trap 'rm $t' EXIT", "ls"),
        ("./a & wait", "./b & wait $!"),
        ("<If condition={1}>\n" + fence("a=1; ls $a") + "<Else>\n" + fence("ls $a") + "</Else></If>",),
        ("source v/bin/activate; pytest", "sudo apt-get install python3; timeout 5 ssh h python3 x"),
        ("deploy() { ls; }; deploy", "sudo make deploy; timeout 60 npm run deploy"),
        ("./a & wait", "timeout 60 kubectl wait pod/x"),
        ("make |& tee log", "wait"),
        ("export TOKEN=1; ls", "docker exec c sh -c 'echo $TOKEN'; kubectl exec p -- printenv TOKEN"),
        ("export PYTHONPATH=src:$PYTHONPATH; pytest", "export PYTHONPATH=src:$PYTHONPATH; mypy"),
        ('[ -n "$TAG" ] || TAG=latest; ls $TAG', '[ -n "$TAG" ] || TAG=latest; ls $TAG'),
        (': "${TOKEN:?}"; export TOKEN', "curl -H $TOKEN x"),
        ('export DB="$DB"; migrate', "psql $DB"),
        ("export AWS_PROFILE=a; aws s3 ls", "aws --profile b s3 ls"),
        ("export PGHOST=a; psql", "psql -h b"),
        ("source v/bin/activate; pytest; deactivate", "python3 x.py"),
        ("ulimit -n; umask -S", "ls"),
        ("mkdir build && cd build && cmake .. && make", "make -C build test"),
        ('eval "$(ssh-agent)"; ssh-add k; git push $REMOTE', "git fetch $REMOTE"),
        ("source .env; t=$(gen); echo t=$t >> .env", "source .env; use $t"),
        ("source .env; DB=other; use $DB", "source .env; use $DB"),
        ("ls $TMPDIR $USER", "ls $TMPDIR $USER"),
        ("last=1; ls", "for f in *; do ls $last; last=$f; done"),
        ("d=a; ls", "trap 'rm -rf $d' EXIT; d=$(mktemp -d); ls"),
        ("a=2; ls", "[[ a == a ]]"),
        ("export PW=1; ls", "docker run -e PW=2 image; ssh h bash <<'E'\nuse $PW\nE"),
        ("export V=1; envsubst < a", "V=2 envsubst < b"),
        ("cd infra && terraform init", "terraform init; terraform plan"),
    ],
)
def test_fences_that_stand_alone(project, scripts):
    assert diagnostics(project, HEAD + fences(*scripts)) == []


def test_what_may_be_meant_is_only_a_warning(project):
    run = project.start(fences("mkdir -p x\ncd x\ntrue > /dev/null; ls", "ls") + "{nobody}")
    assert run.status == "completed"
    assert ["nothing binds nobody" in run.warnings[0], "may rely on the `cd x`" in run.warnings[1]] == [
        True
    ] * 2


def test_shell_state_is_followed_through_components(project):
    project.write("Login.md", fence("export token=$(echo t); ls") + "<Content />")
    source = "---\nworkflow: {components: {Login: Login.md}}\n---\n" + FIRST
    assert "line 2 of Login.md" in str(refusal(project, f"{source}<Login>\n{fence('echo $token')}</Login>"))


# References, conditions and the rest


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (fence("tag {props.vv}"), "no prop vv"),
        (fence("tag {prop.version}"), "did you mean {props.version}"),
        (fence("tag '{inputs.version}'"), "did you mean {props.version}"),
        (fence("tag {version}"), "did you mean {props.version}"),
        (fence("tag $version"), "write {props.version}"),
        (fence("tag ${props.version}"), "drop the $"),
        (fence("tag {{ props.version }}"), "without spaces"),
        (fence("tag {{props.version}}"), "leaves a pair of braces"),
        (fence("tag {props.dry-run}"), "reaches the command as it is"),
        (fence("tag {props.version.major}"), "is not an object"),
        (fence("tag {props.tag || 'x'}"), "reaches the command as it is"),
        (fence("tag {props.tag}"), "{props.tag} has no value"),
        (fence("tag {meta.title}"), "cannot use {meta.title}"),
        (fence("print('{prop.version}')", "python exec"), "nothing binds prop"),
        (fence("print(props.vv)", "python eval"), "no prop vv"),
        (fence("output(props['vv'])", "js eval"), "no prop vv"),
        (fence("output(version)", "js eval"), "did you mean props.version"),
        (RESULT + fence("ssh {leadr.stdout}"), "did you mean leader"),
        (RESULT + fence("ssh {leader.stdot}"), "did you mean stdout"),
        (RESULT + fence("ssh {leader}"), "is an object"),
        (RESULT + fence('ssh "$leader"'), "write {leader.stdout}"),
        (RESULT + fence("ssh {leader.stdout.trim()}"), "reaches the command as it is"),
        (RESULT + "<If condition={leader.exit_code !== 0}>x</If>", "did you mean exitCode"),
        (RESULT + "<If condition={leader}>x</If>", "always true"),
        (fence("ssh {leader.stdout}") + RESULT, "only further down"),
        ('<Each in={[1]} let="host">x</Each>\n' + fence("ssh {host}"), "ends with the element"),
        ('<Let as="l" value={[1]} />\n' + fence("ssh {l[0]}"), "reaches the command as it is"),
        ("<Approve>Deploy `{props.verison}`?</Approve>", "did you mean version"),
        ("<Approve>Deploy {version}?</Approve>", "did you mean {props.version}"),
        ('<File path="f">{meta.titel}</File>', "did you mean title"),
        ('<File path="f">{prop.version}</File>', "nothing binds prop"),
        ('<Let as="wipe" value={false} /><If condition="{wipe}">x</If>', "always true"),
        ('<Let as="wipe" value={false} /><If condition={{wipe}}>x</If>', "always true"),
        ("<If condition={`${props.tag}`}>x</If>", "drop the quotes"),
        ("<If condition={props.tag = 'a'}>x</If>", "to compare"),
        (RESULT + "<If condition={leader.exitCode !== '0'}>x</If>", "is a number, and so never '0'"),
        ('<Switch value="props.tag"><Case default>x</Case></Switch>', "write value={props.tag}"),
        ("<Action name='shell.run' with={{script: 'echo {props.tag}'}} />", "JavaScript string"),
        ('<Each in={[1]} let="host">\n' + fence("ssh {hots}") + "</Each>", "did you mean host"),
        ('<Assert expr="1 === 2" />', "always true"),
        ('<Dir path="{props.repo}">x</Dir>', "write path={props.repo}"),
        ("<If condition={false}>{nobody}<If condition={nobody}>x</If></If>", "nothing binds nobody"),
        ('<If condition={false}><File path="../x" /></If>', "stay inside"),
        ('<Action name="file.write" with={{path: props.repo, contnet: "x"}} />', "needs"),
        ("<if condition={false}>\n" + fence("wipe") + "</if>", "starts with a capital"),
        ("<If condition={false}>a<else>b</else></If>", "starts with a capital"),
        (fence("sleep 9", "bash exec timeout=1s"), "has no effect after"),
        (fence("sleep 9", "bash timeout exec"), "needs --timeout-exec"),
        (fence("backup", "bash exce"), "does not run"),
        ("\u00a0" + fence("backup"), "U+00A0"),
        (fence("$ ls"), "prompt"),
        (fence("cat <<EOF\na\nEOF \nbackup"), "ending its here-document"),
        (fence("rm -r \\ \n  x"), "remove the space"),
        (fence("if [ $? -eq 0 ]; then wipe; fi"), "always 0"),
        (fence("git commit -m \u201cFix it\u201d"), "curly quote"),
        (fence("git push \u2013force"), "dash"),
        (fence("rm\u00a0-rf x"), "U+00A0"),
        (fence("ls", "bash timeout=30 exec"), "write 30s or 30ms"),
        ('<Sleep for="30" />', "write 30s or 30ms"),
        ("<Retry attempts={2} delay={5}>x</Retry>", "write 5s or 5ms"),
        (fence("gh release create v{version}"), "did you mean {props.version}"),
        (fence("python deploy.py {version}"), "did you mean {props.version}"),
        (fence("helm upgrade --set version=v{version}"), "did you mean {props.version}"),
        (fence('curl -H "Token: {secrets.TOKEN}" x'), "nothing binds secrets"),
        ("<If condition={props.stage !== 'production'}>x</If>", "is one of test, prod"),
        ("<If condition={props.stage === 'test' || 'prod'}>x</If>", "always true"),
        (RESULT + "<If condition={leader !== 'db1'}>x</If>", "is an object"),
        (RESULT + "<If condition={!leader}>x</If>", "always true"),
    ],
)
def test_a_mistake_refuses_the_start(project, body, message):
    assert message in str(refusal(project, HEAD + FIRST + "\n" + body))


@pytest.mark.parametrize(
    "body",
    [
        fence("awk '{print}' f; jq '{version}' f; gh api repos/{owner}/{repo}; git show HEAD^{tree} @{u}"),
        fence("sed 's/{version}/{props.version}/' f; curl -w '%{http_code}' x; cp a{,.bak} {b,c}"),
        fence("ls | xargs -I{repo} echo {repo}; docker inspect -f '{{.Id}} {{ json .Config }}' x"),
        fence("version=1; echo $version ${version} \\{props.vv} # {props.vv}"),
        RESULT
        + fence("import subprocess\nresult = subprocess.run('x')\nprint(f'{result.stdout}')", "python exec"),
        fence("python - <<'E'\nfor version in range(2):\n    print(f'{version} {version.real}')\nE"),
        fence("const {version} = require('./p.json'); console.log(`${version}`)", "js exec"),
        "<If condition={props.tag && props.version.length > props.hasOwnProperty('x')}>\n"
        + fence("tag {props.tag}")
        + "</If>",
        "<Loop max={2}><If condition={typeof x !== 'undefined'}>{x}</If><Let as='x' value={1} /></Loop>",
        fence("echo \u201cDone\u201d; git commit -m 'a \u2013 \u201cb\u201d\u00a0c'"),
        "Use `<if>x</if>`, `{result.stdout}` or \\{props.vv}.\n" + FIRST,
        fence("cat > t.j2 <<'E'\n{{ version }} {{ repo.name }} {version} ${var.repo}\nE"),
        fence(
            "match [1]:\n    case [a, *rest]: print(a, rest)\n    case {**more}: print(more)", "python eval"
        ),
        "<If condition={typeof props.version === 'string' && 1 + props.version.length === 2}>x</If>",
        '<Sleep for="1500" /><Sleep for="1h30m" /><Sleep for="0.5s" />',
        fence("r, n = run(), 1\nprint(f'{r.stdout}')", "python exec"),
        fence("r: Result = run()\nprint(f'{r.stdout}')", "python exec"),
        fence("if r := run():\n    print(f'{r.stdout}')", "python exec"),
        fence("def show(n: int, r):\n    print(f'{r.stdout}')", "python exec"),
        RESULT + fence("const show = (leader) => `${leader.name}`", "js exec"),
        fence('ansible all -a "echo {{version}} {{ repo }}"'),
        fence("cat > ci.yml <<'E'\nrun: echo ${{ inputs.version }}\nE"),
        fence(
            'python -c "print(t.replace({version}))"; gh api repos/{owner}/{repo}; gh pr list --jq {version}'
        ),
        "<If condition={props.stage === 'prod' || (props.tag || 'a') === 'b'}>x</If>",
    ],
)
def test_a_sound_document_passes(project, body):
    assert diagnostics(project, HEAD + body) == []


def test_a_readme_that_speaks_of_props_and_tags_runs(project):
    assert (
        project.start("Render {props.children} in <if>a</if>.\n\n```exe\nsetup\n```\n").status == "completed"
    )


def test_secrets_outside_the_workflow_section(project):
    assert refusal(project, "---\nsecrets: [TOKEN]\n---\n" + FIRST).code == "front-matter.misplaced"


def test_a_name_that_a_skipped_branch_binds_never_reaches_the_shell(project):
    source = '<If condition={false}><Let as="dir" value="x" /></If>\n' + fence("echo {dir} >> ledger")
    assert "no step so far has bound dir" in project.start(source).failure.message
    assert project.lines() == []


def test_a_computed_bare_number_is_no_duration(project):
    assert "write 30s or 30ms" in project.start("<Sleep for={10 * 3} />").failure.message


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("##\u00a0Wipe", "U+00A0 (no-break space)"),
        ("##\u3000Wipe", "U+3000"),
        ("\u200b## Wipe", "U+200B"),
        ("Wipe\n----\u00a0", "U+00A0"),
        ("##Wipe", "no space follows"),
    ],
)
def test_a_false_heading_refuses_a_target(project, line, message):
    project.write("ops.md", f"# Ops\n\n## Check\n\nFine.\n\n{line}\n\n{FIRST}")
    for target in ("Check", "Wipe"):
        assert message in str(refusal(project, None, file=f"ops.md#{target}"))
    assert project.start(file="ops.md").status == "completed"


def test_a_callee_is_checked_with_its_arguments(project):
    project.write("child.md", HEAD + fence("echo {props.vv}"))
    assert "no prop vv" in str(refusal(project, FIRST + '<If condition={1}><Call path="child.md" /></If>'))
    project.write("child.md", HEAD)
    assert "did you mean version" in str(
        refusal(project, FIRST + '<Call path="child.md" with={{versoin: 1 + 1}} />')
    )


def test_every_front_end_refuses(project):
    import perdure

    assert project.start(FIRST + fence("false")).status == "failed"
    project.write("Part.md", fence("echo {prop.x}"))
    project.write("bad.md", FIRST + fences("a=1", "echo $a"))
    project.write("searched.md", FIRST + "<If condition={1}><Part /></If>")
    for words in ("run searched.md", "start bad.md", "validate bad.md", "retry r bad.md"):
        result = project.cli(*words.split())
        assert result.code == 1
        assert "nothing binds prop" in result.err or "shell of its own" in result.out + result.err
    with pytest.raises(perdure.PerdureError, match="shell of its own"):
        perdure.start(project.dir / "bad.md", store=project.store.root)
    assert project.lines() == ["ran"]


# Exit codes

AGAIN = fence("true", 'bash exec as="r"')
FAILING = fence("echo down >&2; exit 3", 'bash exec as="r"')


@pytest.mark.parametrize(
    "rest",
    [
        "",
        "{r.stdout}",
        "<If condition={r.stdout.trim() === ''}>x</If>",
        fence("const {stdout} = r", "js eval"),
        fence("print(r['stdout'])  # not r.exitCode", "python eval"),
        fence("true", 'bash exec as="r"') + "{r.exitCode}",
        f"<If condition={{1}}>\n{AGAIN}{{r.exitCode}}</If>",
        f"<Loop max={{2}}>\n{AGAIN}<If condition={{r.exitCode === 0}}><Break /></If></Loop>",
        '<Each in={[{exitCode: 0}]} let="r">{r.exitCode}</Each>',
    ],
)
def test_a_failure_that_nothing_looks_at_fails_its_step(project, rest):
    failure = project.start(FAILING + FIRST + rest).failure
    assert (failure.code, project.lines()) == ("shell.exit", [])
    assert "(exit 3): down" in failure.message


@pytest.mark.parametrize(
    "source",
    [
        FAILING + "{r.exitCode}",
        FAILING + fence("test {r.exitCode} = 3"),
        FAILING + "<If condition={r?.['exitCode']}>x</If>",
        FAILING + "<Json value={{r}} />",
        FAILING + fence("const {exitCode} = r", "js eval"),
        FAILING + fence("print(r.get('exitCode'))", "python eval"),
        FAILING + fence('grep -q exitCode "$PERDURE_BINDINGS"'),
        f'<Let as="r" value={{0}} /><Loop max={{2}}><Json value={{[r.exitCode]}} />\n{FAILING}</Loop>',
        f"<If condition={{1}}>\n{FAILING}<Else>\n{FAILING}</Else></If>{{r.exitCode}}",
        f"{FAILING}<If condition={{0}}>\n{AGAIN}<Else>{{r.exitCode}}</Else></If>",
        f"{FAILING}<Loop max={{2}}>{{r.exitCode}}\n{AGAIN}</Loop>",
    ],
)
def test_a_document_that_reads_the_code_decides_for_itself(project, source):
    assert project.start(source).status == "completed"


def test_a_caught_failure_replays_as_it_ran(project):
    source = f"<Try>\n{FAILING}<Catch>\n{FIRST}</Catch></Try><Approve>?</Approve>"
    assert project.start(source).status == "suspended"
    assert (project.approve().status, project.lines()) == ("completed", ["ran"])


# Workfiles and graphs


def workfile(*scripts):
    steps = [{"id": f"s{n}", "action": "shell.run", "with": {"script": s}} for n, s in enumerate(scripts)]
    return json.dumps({"inputs": {"v": {"type": "int", "default": 1}}, "steps": steps})


def graph(*scripts, **more):
    nodes = [
        {"id": f"n{n}", "provider": "shell.run", "parameters": {"script": s}, "needs": [f"n{n - 1}"][:n]}
        | more
        for n, s in enumerate(scripts)
    ]
    return json.dumps({"workflow": {"id": "g"}, "nodes": nodes})


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (workfile("echo ran >> ledger; pw=1", "echo $pw"), "each step has a shell of its own"),
        (workfile("echo ran >> ledger; cd /", "ls"), "relies on the `cd /`"),
        (workfile("echo {{ inputs.v }} >> ledger"), "never interpolated"),
        (workfile("echo {inputs.v} >> ledger"), "never interpolated"),
        (
            '{"inputs": {"v": "int"}, "steps": [{"id": "a", "set": "{{ inputs.v == \'1\' }}"}]}',
            "always false",
        ),
        (graph("cat <<EOF\n EOF\n"), "ending its here-document"),
        (graph("echo ran >> ledger; pw=1", "echo $pw"), "each node has a shell of its own"),
        (graph("echo ran >> ledger", "cat $IN_TEXT"), "none of the node's"),
        (graph("echo ran >> ledger", "echo ${matrix.x}"), "only when a matrix"),
        (graph("echo ran >> ledger", timout="1s"), "did you mean timeout"),
        (workfile("echo $v >> ledger"), "the shell has no $v"),
    ],
)
def test_the_same_mistakes_in_the_other_forms(project, source, message):
    project.write("flow.json", source)
    assert message in str(
        refusal(project, None, file="flow.json", props={"v": "1"} if "inputs" in source else {})
    )
    assert message in str(refusal(project, FIRST + '<Call path="flow.json" />'))


def test_a_variable_may_have_the_name_of_an_input(project):
    source = json.loads(workfile("echo $v", "for v in a; do echo $v; done"))
    source["steps"][0]["with"]["env"] = {"v": "{{ inputs.v | string }}"}
    assert diagnostics(project, json.dumps(source), "flow.json") == []


@pytest.mark.parametrize("text", ["90s", "1m30s", "1.5m", "1min 30s", "90 s", "90000ms"])
def test_every_form_reads_a_duration_alike(project, text):
    from perdure.cli.options import Duration

    assert Duration().convert(text, None, None) == 90
    steps = f'steps: [{{id: a, action: shell.run, with: {{script: "true"}}, timeout: {text}}}]'
    assert diagnostics(project, steps, "flow.yaml") == []
    assert diagnostics(project, graph("true", timeout=text), "flow.json") == []
    assert diagnostics(project, f'<Sleep for="{text}" />') == []
