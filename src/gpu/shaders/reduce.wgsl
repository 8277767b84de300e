// Combining one value from each invocation of a workgroup. All must call, and all get the result.

const INVOCATIONS = 128u;

var<workgroup> reduced: array<f32, INVOCATIONS>;

fn reduce(own: u32, value: f32, greatest: bool) -> f32 {
    workgroupBarrier();
    reduced[own] = value;
    for (var span = INVOCATIONS / 2u; span > 0u; span /= 2u) {
        workgroupBarrier();
        if own < span {
            let a = reduced[own];
            let b = reduced[own + span];
            reduced[own] = select(a + b, max(a, b), greatest);
        }
    }
    return workgroupUniformLoad(&reduced[0]);
}

fn sum_of_all(own: u32, value: f32) -> f32 {
    return reduce(own, value, false);
}

fn greatest_of_all(own: u32, value: f32) -> f32 {
    return reduce(own, value, true);
}
