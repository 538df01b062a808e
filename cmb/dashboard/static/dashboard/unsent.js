// A page may have several forms, and sending one would drop what has been typed into another.
document.addEventListener("submit", (event) => {
  const unsent = [...document.querySelectorAll("form[method=post] textarea")].some(
    (box) => box.form !== event.target && box.value.trim() && box.value !== box.defaultValue,
  );
  if (unsent && !event.defaultPrevented && !confirm("What you typed elsewhere on this page will be lost. Go on?")) {
    event.preventDefault();
  }
});
