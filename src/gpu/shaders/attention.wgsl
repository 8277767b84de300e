// Every row attends to every row, with a running softmax, so that no scores are stored. An invocation
// has one query of one head. QUADS, the head size in vec4s, is defined before this text.

struct Args {
    rows: u32,
    first_row: u32,
    query_heads: u32,
    key_heads: u32,
    quads: u32,
    scale: f32,
}

@group(0) @binding(0) var<uniform> args: Args;
@group(0) @binding(1) var<storage, read> qkv: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> mixed: array<vec4f>;
// The log-sum-exp of each query's scores, from which mean_attention.wgsl recovers the weights.
@group(0) @binding(3) var<storage, read_write> totals: array<f32>;

const KEYS = 8u;

var<workgroup> keys: array<vec4f, KEYS * QUADS>;
var<workgroup> values: array<vec4f, KEYS * QUADS>;

@compute @workgroup_size(64)
fn attend(@builtin(global_invocation_id) place: vec3u, @builtin(local_invocation_index) own: u32) {
    let row = args.first_row + place.x;
    let head = place.y;
    let stride = (args.query_heads + 2u * args.key_heads) * QUADS;
    let key_start = (args.query_heads + head / (args.query_heads / args.key_heads)) * QUADS;

    var query: array<vec4f, QUADS>;
    for (var quad = 0u; quad < QUADS; quad++) {
        query[quad] = qkv[min(row, args.rows - 1u) * stride + head * QUADS + quad] * args.scale;
    }
    var sums: array<vec4f, QUADS>;
    var most = -1e30;
    var total = 0.0;
    for (var first = 0u; first < args.rows; first += KEYS) {
        for (var at = own; at < KEYS * QUADS; at += 64u) {
            let key = min(first + at / QUADS, args.rows - 1u) * stride + key_start + at % QUADS;
            keys[at] = qkv[key];
            values[at] = qkv[key + args.key_heads * QUADS];
        }
        workgroupBarrier();
        for (var key = 0u; key < min(KEYS, args.rows - first); key++) {
            var products = vec4f();
            for (var quad = 0u; quad < QUADS; quad++) {
                products += query[quad] * keys[key * QUADS + quad];
            }
            let score = dot(products, vec4(1.0));
            let new_most = max(most, score);
            let fade = exp(most - new_most);
            let weight = exp(score - new_most);
            for (var quad = 0u; quad < QUADS; quad++) {
                sums[quad] = sums[quad] * fade + weight * values[key * QUADS + quad];
            }
            total = total * fade + weight;
            most = new_most;
        }
        workgroupBarrier();
    }

    if row < args.rows {
        for (var quad = 0u; quad < QUADS; quad++) {
            mixed[(row * args.query_heads + head) * QUADS + quad] = sums[quad] / total;
        }
        totals[row * args.query_heads + head] = most + log(total);
    }
}
