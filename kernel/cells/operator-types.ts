// What the checker sees in place of a cell's operators. Nothing here exists at run time.
import type { Tensor } from '../tensor/tensor.js'

// An operator's result is read as `.result.value`. Nothing below is really deprecated: the checker lists every use of
// such a property, which tells the compiler which overload was chosen for less than it costs to ask for a type.

/** The result for primitive operands. */
interface Plain<T> {
  /** @deprecated */
  result: { value: T }
}

/** The result where a tensor may take part. */
interface Gives<T> {
  result: {
    /** @deprecated */
    value: T
  }
}

/** A result whose type the compiler has to ask for. */
interface Undecided<T> {
  /** @deprecated */
  result: Gives<T>['result']
}

/** The result where no tensor takes part and TypeScript's own rule for the operator decides. */
type LeftToTypeScript = symbol
/** The result where a tensor meets something that is neither a tensor nor a number, nor yet undecided. */
// biome-ignore lint/suspicious/noConfusingVoidType: no operator gives void, so the compiler can tell it apart
type Misuse<Other> = [Other] extends [LeftToTypeScript] ? Tensor : void

// biome-ignore lint/suspicious/noExplicitAny: an untyped operand may be a tensor or a number, and so may the result
type Untyped = any
type Operand = Tensor | number
type IfUntyped<T, Then, Else> = 0 extends 1 & T ? Then : Else
type BesideUntyped<T> = IfUntyped<
  T,
  Untyped,
  [T] extends [Tensor] ? Tensor : [T] extends [Operand] ? Untyped : LeftToTypeScript
>
type BothTyped<A, B> = [A] extends [Tensor] ? Misuse<B> : [B] extends [Tensor] ? Misuse<A> : LeftToTypeScript

/** Overloads are first tried by subtyping, where `any` matches only the last one. */
interface Binary<OfNumbers, OfBigInts> {
  (a: number, b: number): Plain<OfNumbers>
  (a: Tensor, b: Operand): Gives<Tensor>
  (a: Operand, b: Tensor): Gives<Tensor>
  (a: Operand, b: Operand): Gives<OfNumbers | Tensor>
  (a: bigint, b: bigint): Plain<OfBigInts>
  <A, B>(a: A, b: B): Undecided<IfUntyped<A, BesideUntyped<B>, IfUntyped<B, BesideUntyped<A>, BothTyped<A, B>>>>
}

interface Addition extends Arithmetic {
  (a: string, b: unknown): Plain<string>
  (a: unknown, b: string): Plain<string>
}

interface Negation {
  (a: number): Plain<number>
  (a: Tensor): Gives<Tensor>
  (a: Operand): Gives<Operand>
  <A>(a: A): Undecided<IfUntyped<A, Untyped, LeftToTypeScript>>
}

type Arithmetic = Binary<number, bigint>
type Comparison = Binary<boolean, boolean>

/** Spelled out, since a mapped type or an intersection would be resolved in full for every cell. */
export declare const typedOperators: {
  add: Addition
  sub: Arithmetic
  mul: Arithmetic
  div: Arithmetic
  mod: Arithmetic
  pow: Arithmetic
  lt: Comparison
  le: Comparison
  gt: Comparison
  ge: Comparison
  neg: Negation
}
