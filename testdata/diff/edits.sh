# Each edit of base.hlo, and what hlo-diff says of it.
while read -r edit; do
    echo "# $edit"
    sed "$edit" base.hlo | not hlo-diff base.hlo -
done <<'END'
s/exponential/log/
s/dimensions={1}/dimensions={0}/
s/reduce(e,/reduce(t,/
/rows =/s/zero/nought/
s/subtract(rows, columns)/subtract(columns, rows)/
s/nought = f32.. constant(0)/nought = f32[] constant(-0)/
s/t = f32.4,4. tanh/t = f32[4,4]{0,1} tanh/
s/add(a, b)/multiply(a, b)/
/rows =/s/sum/largest/
s/  t = .*/  n = f32[4,4] exponential(e)\n  t = f32[4,4] tanh(n)/
/tanh/d; s/(t,/(e,/
s/tanh(e)/tanh(e), sharding={replicated}/
s/to_apply=largest/&, control-predecessors={rows}/
s/ROOT result/result/; s/  gap =/  ROOT gap =/
s/HloModule base/&, num_partitions=2/
s/^largest {/spare {\n  p = s32[] parameter(0)\n}\n&/
s/exponential/log/; s/subtract/add/
END
