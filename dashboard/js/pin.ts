// Keeps the verdict in sight. Once its box has scrolled away, a short form of it stays at the top.

/** The most that a pinned box covers, in pixels. `.pinned` in `validator.css` has the same limit. */
export const PINNED_HEIGHT = 72;

/** `end` is an empty element right after `box`. Returns a function that stops pinning. */
export function pinWhenPassed(box: HTMLElement, end: Element): () => void {
  const pin = (isPassed: boolean): void => {
    box.classList.remove("pinned");
    const height = box.offsetHeight;
    box.classList.toggle("pinned", isPassed);
    // The margin takes the place of the lost height, so that the page below does not move.
    box.style.marginBottom = `${height - box.offsetHeight}px`;
  };
  const observer = new IntersectionObserver(
    (entries) => {
      for (const { isIntersecting, boundingClientRect } of entries) pin(!isIntersecting && boundingClientRect.top < innerHeight / 2);
    },
    // Everything below the screen counts as not yet passed.
    { rootMargin: `-${PINNED_HEIGHT}px 0px 1000000px` },
  );
  observer.observe(end);
  return () => {
    observer.disconnect();
    pin(false);
  };
}
