- {input: "{tokens,markup}.hlo", run: [hlo-opt, --stage=dot], stdout: $name.dot}
- {input: ../stat/loops.hlo, run: [hlo-opt, --stage=dot, --focus=act, --radius=1], stdout: focus.dot}
- name: loops and fusions are boxes
  needs: dot
  run: hlo-opt --stage=html ../stat/loops.hlo | grep -c 'class="cluster"' | grep -x 7
- name: text stays text in the page
  needs: dot
  run: |
    hlo-opt --stage=html markup.hlo > "$tmp/page"
    test "$(grep -c '<script' "$tmp/page")" = 1
    grep -F '>&lt;b&gt;&amp;amp;&quot;\N' "$tmp/page"
    not grep -E '(src|href)=' "$tmp/page"
- name: a large module needs a focus
  run: |
    { echo 'ENTRY e { v0 = f32[] parameter(0)'
      for i in $(seq 500); do echo "v$i = f32[] negate(v$((i - 1)))"; done; echo '}'; } > "$tmp/big"
    hlo-opt --stage=dot --focus=v250 "$tmp/big" | grep -c 'label=<' | grep -x 7
    hlo-opt --stage=dot --focus=e "$tmp/big" | grep -c 'label=<' | grep -x 400
    hlo-opt --stage=dot "$tmp/big"
  error: such as --focus=v1
- {run: 'PATH=/none "$(command -v hlo-opt)" --stage=html tokens.hlo', error: needs Graphviz}
