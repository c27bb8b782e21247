// Paper is white, and the theme's dark colours hang on an attribute that a print style cannot undo.
(() => {
  const page = document.documentElement.dataset;
  let onScreen;
  addEventListener("beforeprint", () => {
    onScreen ??= page.theme;
    page.theme = "light";
  });
  addEventListener("afterprint", () => {
    page.theme = onScreen ?? page.theme;
    onScreen = undefined;
  });
})();
