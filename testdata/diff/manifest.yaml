- {name: names and order do not count, run: "test -z \"$(hlo-diff base.hlo same.hlo)\"; hlo-diff same.hlo base.hlo"}
- {name: one edit is one line, run: . ./edits.sh, stdout: edits.out}
- {name: a summary leads with the cause, run: . ./summary.sh, stdout: summary.out}
- {run: [hlo-diff, --summary, --markdown, base.hlo, same.hlo], stdout: /dev/null}
- {name: a folder of dumps, run: . ./dump.sh, stdout: dump.out}
- name: our own dumps
  run: |
    hlo-opt base.hlo --passes=dce,cse --xla_dump_to="$tmp" --xla_dump_hlo_pass_re='.*' > /dev/null
    not hlo-diff "$tmp" | grep 'cse: 16 -> 15 instructions'
- name: ignoring
  run: |
    sed 's/t = f32.4,4. tanh(e)/t = f32[4,4]{0,1} tanh(e), sharding={replicated}/' base.hlo > "$tmp/a"
    not hlo-diff --ignore=layout base.hlo "$tmp/a"
    hlo-diff --ignore=layout,sharding base.hlo "$tmp/a"
- {run: [hlo-diff, base.hlo, absent.hlo], status: 2, error: cannot read absent.hlo}
- {run: [hlo-diff, base.hlo], status: 2, error: is not a folder of dumps}
- {run: [hlo-diff, $tmp], status: 2, error: has no HLO text}
- name: as git's diff driver
  needs: git
  run: |
    export GIT_CONFIG_GLOBAL=/dev/null; unset GIT_DIR GIT_INDEX_FILE GIT_WORK_TREE
    cp base.hlo "$tmp/a b.hlo"; cp base.hlo "$tmp/c.hlo"; cd "$tmp"
    git init -q; git config diff.hlo.command hlo-diff; echo '*.hlo diff=hlo' > .git/info/attributes
    git add .; sed -i s/tanh/sine/ 'a b.hlo'; rm c.hlo; git diff
  stdout: git.out
- name: a summary says how to get lines
  run: sed s/negate/abs/ ../analysis/loop.hlo | not hlo-diff --summary ../analysis/loop.hlo - | grep debug_info
