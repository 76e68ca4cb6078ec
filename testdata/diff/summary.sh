net=../stat/net.hlo
summary() {
    echo "== $1"
    sed "$2" $net | not hlo-diff --summary $net -
}

not hlo-diff --summary $net ../stat/net_upcast.hlo
not hlo-diff --summary ../stat/net_upcast.hlo $net
summary 'a larger batch' 's/\[64,/[80,/'
summary 'two edits' 's/subtract/add/; s/multiply/maximum/'
summary 'a collective' \
    's/^  g = \(.*\)twice)/  all = bf16[64,32] all-gather(twice), dimensions={0}, metadata={stack_frame_id=5}\n  g = \1all)/'
summary 'an invalid module' 's/subtract(w, g)/subtract(w, x)/'
echo '== without calls'
hlo-opt --passes=call-inliner $net | not hlo-diff --summary $net -
echo '== text stays text'
sed 's/net.py/`<b>@you.py/; s/subtract/add/' $net | not hlo-diff --markdown $net -
