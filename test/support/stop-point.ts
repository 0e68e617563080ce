/**
 * Forces an order on a race. The code under test awaits `pass()` from a wrapper around one of its ports;
 * after `arm()`, the next to pass stops there, and the test is given the function that lets it go on.
 */
export function stopPoint() {
  let stop: ((resume: () => void) => void) | undefined;
  return {
    arm: () => new Promise<() => void>((resolve) => (stop = resolve)),
    pass: () =>
      new Promise<void>((resume) => {
        const armed = stop;
        stop = undefined;
        if (armed) armed(resume);
        else resume();
      }),
  };
}
