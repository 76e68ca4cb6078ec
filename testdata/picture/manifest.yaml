- {input: "{tokens,markup}.hlo", run: [hlo-opt, --stage=dot], stdout: $name.dot}
- {input: ../stat/loops.hlo, run: [hlo-opt, --stage=dot, --focus=act, --radius=1], stdout: focus.dot}
- name: text stays text in the page
  run: |
    hlo-opt --stage=html markup.hlo > "$tmp/page"
    test "$(grep -c '<script' "$tmp/page")" = 1
    not grep -E '(src|href)=' "$tmp/page"
- name: a focus on a scope or a line
  run: |
    for focus in backward 'jvp(Net)/Dense_0' Net/head net.py:11 /src/net.py:12; do
      echo $focus: $(hlo-opt --stage=dot --focus=$focus ../stat/net.hlo | grep -o '<b>[^<]*' | cut -c4-)
    done
    not hlo-opt --stage=html --focus=et.py:11 ../stat/net.hlo 2>&1
    not hlo-opt --stage=html --focus=Dense_1 ../stat/net.hlo 2>&1
  stdout: origins.out
- name: the page in a browser
  needs: chromium
  run: |
    ./browse markup.hlo tokens.hlo ../stat/loops.hlo '../stat/net.hlo --focus=backward' \
        '../stat/loops.hlo --focus=sum'
    { echo 'ENTRY e { v0 = f32[] parameter(0)'
      for i in $(seq 900); do echo "v$i = f32[] add(v$((i - 1)), v$((i / 2)))"; done; echo '}'; } > "$tmp/big"
    ./browse "$tmp/big --focus=v450"
- name: a large graph needs a focus
  run: |
    { echo 'ENTRY e { v0 = f32[] parameter(0)'
      for i in $(seq 500); do echo "v$i = f32[] negate(v$((i - 1)))"; done; echo '}'; } > "$tmp/big"
    hlo-opt --stage=dot --focus=v250 "$tmp/big" | grep -c 'label=<' | grep -x 7
    hlo-opt --stage=dot --focus=e "$tmp/big" | grep -c 'label=<' | grep -x 400
    hlo-opt --stage=dot "$tmp/big"
  error: such as --focus=v1
