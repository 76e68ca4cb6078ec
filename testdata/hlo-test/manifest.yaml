- include: run_lines.hlo
- {name: failures are explained, run: [hlo-test, suite/failing.yaml], status: 1, stdout: failing.out}
- {name: mistakes are located, run: [hlo-test, suite/mistakes.yaml], status: 1, stderr: mistakes.err}
- {run: [hlo-test, suite/failing.yaml, --filter=nothing], error: no case matches}
- {run: [hlo-test, suite/failing.yaml, --filter=skipped], error: every case was skipped}
- {run: [hlo-test, suite/scale.hlo], error: "has no RUN: line"}
- {run: [hlo-test, $tmp], error: found no case}
- name: JUnit
  run: |
    not hlo-test suite/failing.yaml --filter='script|skipped' --junit="$tmp/r.xml" > /dev/null
    sed 's/ time="[0-9.]*"//' "$tmp/r.xml"
  stdout: junit.out
- name: updating writes only what differs
  run: |
    cp -R suite "$tmp/it's a [folder]"; cd "$tmp"/it*
    not hlo-test passing.yaml > /dev/null
    hlo-test --update passing.yaml
    sed -i 's/twos/renamed/g' scale.hlo
    hlo-test --update passing.yaml
    sed -i 's/$/\r/' golden/*.txt passing.yaml
    cd ..; hlo-test it*/passing.yaml
  stdout: update.out
- name: two cases cannot update one golden
  run: |
    cd "$tmp"; printf -- '- {run: [echo, %s], stdout: x}\n' a b > m.yaml
    hlo-test --update --jobs=1 m.yaml >&2
  error: which another case also names
- name: paths in RUN lines stay one word
  run: |
    mkdir "$tmp/a 'b' \$(c)"; cp run_lines.hlo "$tmp"/a*
    TMPDIR=$(echo "$tmp"/a*) hlo-test "$tmp" | grep -x '1 passed, 0 failed'
- {input: two_devices.hlo, arguments: --backend=interpreter, results: [0, 1, 1, 1]}
