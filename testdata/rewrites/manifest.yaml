# Each file is named after its pass. What is named kept... in it must stay.
- input: "*.hlo"
  name: result
  run: |
    hlo-opt --verify=each --passes="$name" "$input" | tee "$tmp/result.hlo"
    for kept in $(grep -o '\<kept\w* =' "$input" | cut -d' ' -f1); do
      grep -q "%$kept = " "$tmp/result.hlo"
    done
  stdout: $name.out
- input: "*.hlo"
  name: agrees
  run: hlo-run --backend=interpreter --random --compare --passes="$name" "$input"

- name: passes on orders leave a module that has none
  input: dot-merger.hlo
  run: |
    for pass in control-dep-remover hlo-descheduler root-instruction-sinker despecializer; do
      hlo-opt --passes=$pass "$input" | cmp - <(hlo-opt "$input")
    done
- name: a trivial schedule stays, and nothing is combined within it
  input: all-reduce-combiner.hlo
  run: |
    hlo-opt --passes=hlo-trivial-scheduler "$input" -o "$tmp/scheduled.hlo"
    hlo-opt --passes=hlo-trivial-scheduler,all-reduce-combiner "$tmp/scheduled.hlo" | cmp - "$tmp/scheduled.hlo"

- name: options
  run: |
    with() { hlo-opt --pipeline=<(echo "passes: [{pass: $1, options: {$2}}]") "$1.hlo" | grep -E "$3"; }
    with all-reduce-combiner 'max-bytes: 2000' ' all-reduce\('
    with all-reduce-combiner 'max-count: 1' ' all-reduce\('
    with all-gather-combiner 'different-types: false' ' all-gather\('
    with async-collective-creator 'all-reduce: false, reduce-scatter: false' '%x\)'
    with gather_expander 'only-simple: true' ' (gather|while)\('
    with dot-merger 'max-bytes: 64' ' dot\('
    with tree_reduction_rewriter 'window-size: 10' ' reduce-window\('
    with optimize_input_output_buffer_alias 'only-donors: false' HloModule
  stdout: more/options.out
- name: --fast-math drops a conversion that may overflow
  input: simplify-fp-conversions.hlo
  run: hlo-opt --passes=simplify-fp-conversions --fast-math "$input" | not grep 'convert('
- name: only --fast-math guesses the number of devices
  input: reduce-scatter-creator.hlo
  run: |
    sed 's/, replica_count=2//' "$input" > "$tmp/open.hlo"
    hlo-opt --passes=reduce-scatter-creator "$tmp/open.hlo" | not grep 'reduce-scatter('
    hlo-opt --passes=reduce-scatter-creator --fast-math "$tmp/open.hlo" | grep 'reduce-scatter('

- include: more/*.hlo
- name: wrong custom calls
  run: |
    try() { echo "ENTRY e { a = $2 parameter(0) ROOT c = $3 }" | not hlo-opt --passes=$1 2>&1 | grep error; }
    try qr_expander 'f32[3]' 'f32[3] custom-call(a), custom_call_target="Qr"'
    try qr_expander 'f32[3,2]' 'f32[3,2] custom-call(a), custom_call_target="Qr"'
    try qr_expander 'f32[3,2]' 'f32[3,2] custom-call(a, a), custom_call_target="ProductOfElementaryHouseholderReflectors"'
    try eigh_expander 'f32[3,2]' 'f32[3,2] custom-call(a), custom_call_target="Eigh"'
    try eigh_expander 'f32[2,2]' '(f32[2,2], f32[2]) custom-call(a), custom_call_target="Eigh", backend_config="1,1"'
  stdout: more/errors.out
- name: other custom calls stay
  input: topk-decomposer.hlo
  run: hlo-opt --passes=qr_expander,eigh_expander "$input" | cmp - <(hlo-opt "$input")

- name: XLA's second spellings
  input: dot-merger.hlo
  run: |
    hlo-opt --passes=map-inline,scan_expander,hlo-memory-scheduler "$input" |
      cmp - <(hlo-opt --passes=map-inliner,scan-expander,memory-scheduler "$input")
    hlo-opt --list-passes | grep 'map-inline,map-inliner'
- input: dot-merger.hlo
  run: [hlo-opt, --passes=topk-splitter]
  status: 2
  error: "XLA's pass 'topk-splitter' is not here: it is part of XLA's backend for GPUs"
