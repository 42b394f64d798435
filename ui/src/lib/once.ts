/** Puts off making something until its first use. An `Intl` formatter takes milliseconds. */
export function once<Value>(make: () => Value): () => Value {
  let made: Value | undefined;
  return () => {
    made ??= make();
    return made;
  };
}
