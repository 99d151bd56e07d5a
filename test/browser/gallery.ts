/** One cell for each kind of display. */
export const GALLERY = {
  summary: `wb.seed(1)
display(wb.randn([512, 784]).mul(0.04), wb.randn([256, 128]).relu().log(), wb.randn([3, 4], { requiresGrad: true }))`,

  confusion: `const classes = ['T-shirt', 'Trouser', 'Pullover', 'Dress', 'Coat', 'Sandal', 'Sneaker']
const counts = wb.eye(7).mul(820).add(wb.rand([7, 7]).pow(5).mul(160)).cast('int32')
heatmap(counts, { title: 'Confusion', rowLabels: classes, columnLabels: classes, yLabel: 'true', xLabel: 'predicted' })`,

  heatmap: `const axis = wb.linspace(-3, 3, 2048)
const [across, down] = [axis.reshape([1, -1]), axis.reshape([-1, 1])]
const waves = across.mul(down).mul(2).sin().mul(across.square().add(down.square()).mul(-0.12).exp())
const offsets = wb.arange(2048 * 2048).reshape([2048, 2048])
const field = wb.where(offsets.eq(300 * 2048 + 1700), NaN, wb.where(offsets.eq(1800 * 2048 + 500), 90, waves))
heatmap(field, { title: 'Four million values, one NaN and one spike' })`,

  counting: 'heatmap(offsets)',

  facets: `const positions = wb.arange(48).cast('float32')
const distance = positions.reshape([-1, 1]).sub(positions)
const slopes = wb.linspace(0.02, 0.5, 8).reshape([2, 4, 1, 1])
const scores = wb.where(distance.lt(0), -Infinity, wb.randn([2, 4, 48, 48]).sub(distance.mul(slopes)))
heatmap(scores.softmax(), { title: 'Attention', scale: 'log', yLabel: 'query', xLabel: 'key' })`,

  gradients: `const parameter = (shape: number[]) => wb.parameter(wb.randn(shape).mul(0.05))
const model = {
  'embed.weight': parameter([500, 64]),
  'layer1.weight': parameter([64, 128]),
  'layer1.bias': parameter([128]),
  'layer2.weight': parameter([128, 128]),
  'layer2.bias': parameter([128]),
  'head.weight': parameter([128, 10]),
  'unused.weight': parameter([10, 10]),
}
const pulls = [wb.randn([500, 64]).mul(wb.rand([500, 1]).lt(0.05)), 1e-9, 0.02, 0.01, 0.03, 400]
Object.values(model).slice(0, 6).forEach((w, index) => w.mul(wb.randn(w.shape).mul(pulls[index])).sum().backward())
gradTable(model)`,

  training: `const points = wb.randn([4096, 2])
const rings = points.norm(2, 1).mul(1.5).floor().mod(2).cast('int32')
const net = wb.nn.sequential(wb.nn.linear(2, 64), wb.nn.tanh(), wb.nn.linear(64, 32), wb.nn.tanh(), wb.nn.linear(32, 2))
const adam = wb.optim.adam(net.parameters(), { lr: 0.004 })
const lossOn = (rows: Tensor) => wb.crossEntropy(net.forward(points.take(rows)), rings.take(rows))
const heldOut = wb.arange(3072, 4096).cast('int32')
const curve = plot.live({ title: 'Loss', xLabel: 'step', yScale: 'log' })
for (const step of progress(1500, { label: 'Training' })) {
  const train = lossOn(wb.randint(0, 3072, [256]))
  adam.zeroGrad(); train.backward(); adam.step()
  curve.add(step % 50 === 49 ? { train, test: lossOn(heldOut) } : { train })
}`,

  histogram: `histogram(wb.randn([100_000]).add(wb.rand([100_000]).lt(0.3).mul(4)), { title: 'Activations' })`,

  images: `const line = wb.linspace(-1, 1, 28)
const radius = line.square().reshape([-1, 1]).add(line.square()).sqrt()
images(radius.mul(wb.linspace(2, 16, 8).reshape([8, 1, 1])).cos(), { labels: [2, 4, 6, 8, 10, 12, 14, 16] })`,
}

/** The screenshots in docs/images, and the width of each. */
export const PICTURED = {
  Light: { summary: 740, confusion: 460, heatmap: 700, facets: 780, gradients: 870, histogram: 640, images: 760 },
  Dark: { training: 640 },
}

export function cellOf(name: keyof typeof GALLERY) {
  return Object.keys(GALLERY).indexOf(name)
}
