# A folder as XLA would dump it: two modules, and files that are not HLO.
m=$tmp/module_0003.jit_f
cp base.hlo "$m.before_optimizations.txt"
cp same.hlo "$m.0000.simplify.after_pipeline-start.before_cse.txt"
hlo-opt base.hlo --passes=cse -o "$m.0009.simplify.after_cse.before_rewrite.txt"
sed 's/tanh(/negate(/' "$m".0009.* > "$m.0010.simplify.after_rewrite.before_pipeline-end.txt"
sed 's/exponential(/log(/' "$m".0010.* > "$m.sm_8.0_gpu_after_optimizations.txt"
echo 'BufferAssignment:' > "$m.sm_8.0_gpu_after_optimizations-buffer-assignment.txt"
cp base.hlo "$tmp/module_0010.jit_g.before_optimizations.txt"
cp same.hlo "$tmp/module_0010.jit_g.cpu_after_optimizations.txt"
cd "$tmp"
not hlo-diff .
not hlo-diff . --follow=tanh
not hlo-diff . --details --module=.simplify.
hlo-diff . --module=jit_g
