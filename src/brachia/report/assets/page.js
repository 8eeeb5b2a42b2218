// Draws the figures one at a time, so that the page scrolls while the later ones are made.
(async () => {
  const config = {
    responsive: true,
    displaylogo: false,
    modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
    toImageButtonOptions: { format: "svg", filename: "figure" },
  };
  for (const plot of document.querySelectorAll(".plot")) {
    if (!window.Plotly) {
      plot.textContent = "This figure needs plotly.min.js, which is in the study's folder.";
      continue;
    }
    const { data, layout } = JSON.parse(plot.nextElementSibling.textContent);
    await Plotly.newPlot(plot, data, layout, config);
    await new Promise((resume) => setTimeout(resume));
  }
  document.body.classList.add("drawn");
})();
