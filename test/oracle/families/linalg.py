"""Matrix products, einsum and the BLAS routines."""

from collections.abc import Iterator

import torch

from .cases import INF, NAN, Case, given, js, signed, tied

PRODUCTS = [
    ((2, 3), (3, 4)),
    ((3,), (3,)),
    ((3,), (3, 2)),
    ((2, 3), (3,)),
    ((1, 1), (1, 1)),
    ((3, 1), (1, 2)),
    ((2, 2, 3), (2, 3, 2)),
    ((2, 2, 3), (3, 2)),
    ((2, 3), (2, 3, 2)),
    ((2, 1, 2, 3), (3, 3, 1)),
    ((3,), (2, 3, 2)),
    ((2, 2, 3), (3,)),
    ((0, 3), (3, 2)),
    ((2, 0), (0, 3)),
    ((0, 2, 3), (3, 2)),
    ((2, 37), (37, 2)),
]
EINSUMS = [
    ("ij,jk->ik", (2, 3), (3, 4)),
    ("ij,jk", (2, 3), (3, 4)),
    ("ji", (2, 3)),
    ("ij->ji", (2, 3)),
    ("ij->", (2, 3)),
    ("ij->j", (2, 3)),
    ("ii", (3, 3)),
    ("ii->i", (3, 3)),
    ("iji->j", (2, 3, 2)),
    ("i,i", (3,), (3,)),
    ("i,j->ij", (2,), (3,)),
    (",i->i", (), (3,)),
    ("ij,ij->i", (2, 3), (2, 3)),
    ("ij,ij->ij", (2, 1), (2, 3)),
    ("ij,kl->il", (2, 3), (2, 2)),
    ("bij, bjk -> bki", (2, 2, 3), (2, 3, 2)),
    ("bhqd,bhkd->bhqk", (2, 2, 2, 3), (2, 2, 1, 3)),
    ("...ij,...jk->...ik", (2, 1, 2, 3), (2, 3, 2)),
    ("i...->...", (2, 3, 2)),
    ("...i,i", (2, 2, 3), (3,)),
    ("bi,oij,bj->bo", (2, 3), (2, 3, 2), (2, 2)),
    ("aB,Bc", (2, 3), (3, 2)),
    ("ij,jk->ik", (2, 0), (0, 3)),
]


def products() -> Iterator[Case]:
    for left, right in PRODUCTS:
        yield Case("a.matmul(b)", torch.matmul, signed(*left), signed(*right))
    yield Case("a.T.matmul(b)", lambda a, b: a.T @ b, signed(3, 2), signed(3, 4))
    yield Case("a.matmul(b.T)", lambda a, b: a @ b.T, signed(2, 3), signed(4, 3))
    yield Case("a.matmul(a.T).tanh()", lambda a: (a @ a.T).tanh(), signed(2, 3), second=True)
    yield Case(
        "a.slice([1, 3], [1, 4]).matmul(b.flip(0))", lambda a, b: a[1:3, 1:4] @ b.flip(0), signed(3, 5), signed(3, 2)
    )
    yield Case("a.slice(null, [0, 6, 2]).matmul(b)", lambda a, b: a[:, ::2] @ b, signed(2, 6), signed(3, 2))
    yield Case("a.expand([2, 3]).matmul(b)", lambda a, b: a.expand(2, 3) @ b, signed(3), signed(3, 2))
    yield Case("a.permute([1, 2, 0]).matmul(b)", lambda a, b: a.permute(1, 2, 0) @ b, signed(3, 2, 2), signed(2, 3, 2))
    yield Case("a.matmul(b).add(c).relu()", lambda a, b, c: (a @ b + c).relu(), signed(3, 2), signed(2, 4), signed(4))
    yield Case("a.matmul(b)", torch.matmul, given([[INF, 1], [NAN, 1], [1, 2]]), given([[0, 1], [1, 1]]))
    for dtype in [torch.int32, torch.int64]:
        yield Case("a.matmul(b)", torch.matmul, tied(2, 3, dtype=dtype), tied(3, 2, dtype=dtype))
    yield Case("a.matmul(b)", lambda a, b: a.to(b.dtype) @ b, tied(2, 3, dtype=torch.int32), signed(3, 2))
    yield Case("a.matmul(b)", lambda a, b: a.to(b.dtype) @ b, signed(2, 3, dtype=torch.float32), signed(3, 2))
    for size in [4, 0]:
        yield Case("a.dot(b)", torch.dot, signed(size), signed(size), second=True)
        yield Case("a.outer(b)", torch.outer, signed(size), signed(3))
    for equation, *shapes in EINSUMS:
        names = ", ".join("abc"[: len(shapes)])
        inputs = [signed(*shape) for shape in shapes]
        yield Case(f"wb.einsum('{equation}', {names})", lambda *operands: torch.einsum(equation, *operands), *inputs)


def blas() -> Iterator[Case]:
    yield Case("wb.blas.gemm(a, b)", torch.mm, signed(2, 3), signed(3, 4))
    for trans_a in [False, True]:
        for trans_b in [False, True]:
            yield Case(
                f"wb.blas.gemm(a, b, {{ alpha: 0.7, beta: -2, c, transA: {js(trans_a)}, transB: {js(trans_b)} }})",
                lambda a, b, c: torch.addmm(c, a.T if trans_a else a, b.T if trans_b else b, alpha=0.7, beta=-2),
                signed(3, 2) if trans_a else signed(2, 3),
                signed(4, 3) if trans_b else signed(3, 4),
                signed(2, 4),
            )
    yield Case("wb.blas.gemv(a, b)", torch.mv, signed(2, 3), signed(3))
    yield Case(
        "wb.blas.gemv(a, b, { alpha: 2, beta: 0.3, y: c, trans: true })",
        lambda a, b, c: torch.addmv(c, a.T, b, alpha=2, beta=0.3),
        *[signed(2, 3), signed(2), signed(3)],
    )
    yield Case(
        "wb.blas.gemv(a, b, { beta: 0, y: c })",
        lambda a, b, c: torch.addmv(c, a, b, beta=0),
        *[signed(2, 3), signed(3), given([NAN, INF])],
        grad=False,
    )
    yield Case("wb.blas.dgmm(a, b, { side: 'left' })", lambda a, b: b.diag() @ a, signed(2, 3), signed(2))
    yield Case("wb.blas.dgmm(a, b, { side: 'right' })", lambda a, b: a @ b.diag(), signed(2, 3), signed(3))
    for size in [5, 0]:
        yield Case("wb.blas.axpy(-0.3, a, b)", lambda a, b: -0.3 * a + b, signed(size), signed(size))
        yield Case("wb.blas.scal(0.3, a)", lambda a: 0.3 * a, signed(size))
        yield Case("wb.blas.asum(a)", lambda a: a.abs().sum(), signed(size))
        yield Case("wb.blas.nrm2(a)", torch.linalg.vector_norm, signed(size))
    for a in [signed(7), given([1, -3, 3, -1])]:
        yield Case("wb.blas.iamax(a)", lambda a: a.abs().argmax(), a)
        yield Case("wb.blas.iamin(a)", lambda a: a.abs().argmin(), a)


def cases() -> Iterator[Case]:
    yield from products()
    yield from blas()
