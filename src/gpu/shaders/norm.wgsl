// Layer norm or RMS norm, with a workgroup for each row. It follows reduce.wgsl.

struct Args {
    width: u32,
    // 1 for layer norm, which removes the mean and adds a bias.
    centred: u32,
    epsilon: f32,
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage, read> x: array<f32>;
@group(0) @binding(2) var<storage, read> gain: array<f32>;
@group(0) @binding(3) var<storage, read> bias: array<f32>;
@group(0) @binding(4) var<storage, read_write> result: array<f32>;

@compute @workgroup_size(INVOCATIONS)
fn norm(@builtin(workgroup_id) row: vec3u, @builtin(local_invocation_index) own: u32) {
    let start = row.x * args.width;
    var mean = 0.0;
    if args.centred == 1u {
        for (var at = own; at < args.width; at += INVOCATIONS) {
            mean += x[start + at];
        }
        mean = sum_of_all(own, mean) / f32(args.width);
    }
    var squares = 0.0;
    for (var at = own; at < args.width; at += INVOCATIONS) {
        squares += (x[start + at] - mean) * (x[start + at] - mean);
    }
    let scale = inverseSqrt(sum_of_all(own, squares) / f32(args.width) + args.epsilon);
    for (var at = own; at < args.width; at += INVOCATIONS) {
        result[start + at] = (x[start + at] - mean) * scale * gain[at] + f32(args.centred) * bias[at];
    }
}
