// Uses the page as a reader would, and leaves what it saw as JSON in #seen.
{
  const texts = (selector) => [...document.querySelectorAll(selector)]
    .filter((element) => element.checkVisibility()).map((element) => element.textContent);
  const look = () => ({
    hash: location.hash,
    source: texts("#source .chosen"), ir: texts("#ir .chosen"), kernel: texts("#kernels .chosen b"),
    traced: texts(".traced"), code: texts("#code pre"),
  });
  const click = (selector, text) => {
    [...document.querySelectorAll(selector)].find((x) => x.textContent.includes(text)).click();
    return look();
  };
  const seen = {
    title: document.title,
    allSource: texts("#source > div"),
    allKernels: texts("#kernels b"),
    tags: [...new Set([...document.querySelectorAll("main *")].map((element) => element.localName))],
    injected: "injected" in window,
    fetched: performance.getEntriesByType("resource").length,
    panes: [...document.querySelectorAll("section")].map((pane) => pane.getBoundingClientRect().toJSON()),
    opened: look(),
    loopOnce: click("#source > div", "matmul"),
    loopTwice: click("#source > div", "matmul"),
    statement: click("#ir > div", "exp("),
    kernel: click("#kernels button", "z"),
    back: (document.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowLeft" })), look()),
    llvm: click("h2 button", "LLVM"),
  };
  document.body.innerHTML = "<pre id=seen></pre>";
  document.getElementById("seen").textContent = JSON.stringify(seen);
}
