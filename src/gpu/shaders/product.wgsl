// x times the transpose of the weights, plus a bias. `Four` and `widen` are defined before this text.

struct Args {
    rows: u32,
    inputs: u32,
    outputs: u32,
    // The layer's outputs that `weights` holds, and how many of those earlier dispatches covered.
    part_first: u32,
    part_outputs: u32,
    skipped: u32,
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage, read> x: array<f32>;
// Panels of eight outputs, each with two `Four`s for every input.
@group(0) @binding(2) var<storage, read> weights: array<Four>;
@group(0) @binding(3) var<storage, read> bias: array<f32>;
@group(0) @binding(4) var<storage, read_write> result: array<f32>;

// Rows and outputs past the edge repeat the last one, and their sums are never stored.
fn four_rows(row: u32, input: u32) -> vec4f {
    let at = min(vec4(row) + vec4(0u, 1u, 2u, 3u), vec4(args.rows - 1u)) * args.inputs + input;
    return vec4(x[at.x], x[at.y], x[at.z], x[at.w]);
}

fn four_outputs(output: u32, input: u32) -> vec4f {
    let quad = min(output, args.part_outputs - 1u) / 4u;
    return widen(weights[(quad / 2u * args.inputs + input) * 2u + quad % 2u]);
}

fn outer(rows: vec4f, outputs: vec4f) -> mat4x4f {
    return mat4x4f(rows.x * outputs, rows.y * outputs, rows.z * outputs, rows.w * outputs);
}

fn store(row: u32, output: u32, sum: f32) {
    if row < args.rows && output < args.part_outputs {
        let column = args.part_first + output;
        result[row * args.outputs + column] = sum + bias[column];
    }
}

var<workgroup> x_tile: array<array<vec4f, 16>, 16>;
var<workgroup> weight_tile: array<array<vec4f, 16>, 16>;

// A workgroup makes 64 rows by 64 outputs, 16 inputs at a time. Each invocation has 4 by 4 of them.
@compute @workgroup_size(16, 16)
fn many_rows(@builtin(workgroup_id) tile: vec3u, @builtin(local_invocation_id) own: vec3u) {
    let row = tile.y * 64u + own.y * 4u;
    let output = args.skipped + tile.x * 64u + own.x * 4u;
    let last = args.inputs - 1u;
    var sums = mat4x4f();
    for (var first = 0u; first < args.inputs; first += 16u) {
        x_tile[own.y][own.x] = select(vec4f(), four_rows(row, min(first + own.x, last)), first + own.x <= last);
        weight_tile[own.y][own.x] = four_outputs(output, min(first + own.y, last));
        workgroupBarrier();
        for (var input = 0u; input < 16u; input++) {
            sums += outer(x_tile[own.y][input], weight_tile[input][own.x]);
        }
        workgroupBarrier();
    }
    for (var at = 0u; at < 16u; at++) {
        store(row + at / 4u, output + at % 4u, sums[at / 4u][at % 4u]);
    }
}

var<workgroup> partial: array<mat4x4f, 128>;

// A workgroup makes 16 rows by 8 outputs. Each 4 by 4 of them is split among 16 invocations by input,
// so that even a narrow layer fills the GPU.
@compute @workgroup_size(128)
fn few_rows(@builtin(workgroup_id) tile: vec3u, @builtin(local_invocation_index) own: u32) {
    let lane = own / 2u % 16u;
    let row = tile.y * 16u + own / 32u * 4u;
    let output = args.skipped + tile.x * 8u + own % 2u * 4u;
    var sums = mat4x4f();
    if row < args.rows {
        for (var input = lane; input < args.inputs; input += 16u) {
            sums += outer(four_rows(row, input), four_outputs(output, input));
        }
    }
    partial[own] = sums;
    workgroupBarrier();

    var sum = 0.0;
    for (var other = 0u; other < 16u; other++) {
        sum += partial[own - 2u * lane + 2u * other][lane / 4u][lane % 4u];
    }
    store(row + lane / 4u, output + lane % 4u, sum);
}
