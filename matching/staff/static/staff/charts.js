// Draws the dashboard's charts and map with the Chart.js that Unfold bundles.
(() => {
  const FORMATS = {
    count: { maximumFractionDigits: 0 },
    percent: { style: "percent", maximumFractionDigits: 1 },
    ratio: { maximumFractionDigits: 2 },
  };
  // These read well on both the light and the dark theme, so switching needs no redraw.
  const LINE = "#8b5cf6", WASH = "#8b5cf622", DRY = "#ef4444", TEXT = "#8a8f9c", GRID = "#8a8f9c26";
  const read = (id) => JSON.parse(document.getElementById(id)?.textContent ?? "null");
  const axis = (ticks, more) => ({ ticks: { color: TEXT, ...ticks }, grid: { color: GRID }, border: { display: false }, ...more });
  const draw = (canvas, type, data, options, layers = []) => {
    Chart.getChart(canvas)?.destroy();
    const plugins = { legend: { display: false }, ...options.plugins };
    new Chart(canvas, { type, data, plugins: layers, options: { animation: false, maintainAspectRatio: false, ...options, plugins } });
  };

  function drawSeries({ dates, charts }, days) {
    const day = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });
    const labels = dates.slice(-days).map((date) => day.format(new Date(date)));
    document.querySelectorAll("[data-series]").forEach((canvas, index) => {
      const { style, values } = charts[index];
      const { format } = new Intl.NumberFormat("en", FORMATS[style]);
      const unfinished = ({ p1DataIndex }) => (p1DataIndex === days - 1 ? [3, 3] : undefined);
      const line = { borderColor: LINE, backgroundColor: WASH, borderWidth: 2, pointRadius: 1, fill: true };
      draw(canvas, "line", { labels, datasets: [{ data: values.slice(-days), segment: { borderDash: unfinished }, ...line }] }, {
        interaction: { mode: "index", intersect: false },
        plugins: { tooltip: { displayColors: false, callbacks: { label: ({ raw }) => (raw === null ? "" : format(raw)) } } },
        scales: {
          x: axis({ maxTicksLimit: 5, maxRotation: 0 }, { grid: { display: false } }),
          y: axis({ maxTicksLimit: 5, precision: style === "count" ? 0 : undefined, callback: (value) => format(value) }, { beginAtZero: true }),
        },
      });
    });
    for (const button of document.querySelectorAll("[data-days]")) {
      button.ariaCurrent = Number(button.dataset.days) === days ? "true" : null;
    }
  }

  function atlas({ land, lakes, countries, states, towns }) {
    const SEA = "#38bdf826";
    const inside = (paint) => ({ ctx, chartArea, scales: { x, y } }) => {
      ctx.save();
      ctx.beginPath();
      ctx.rect(chartArea.left, chartArea.top, chartArea.width, chartArea.height);
      ctx.clip();
      paint(ctx, (east, north) => [x.getPixelForValue(east), y.getPixelForValue(north)], chartArea);
      ctx.restore();
    };
    const beforeDraw = inside((ctx, pixel, { left, top, width, height }) => {
      const path = (lines) => {
        const drawn = new Path2D();
        for (const line of lines) line.forEach((point, index) => drawn[index ? "lineTo" : "moveTo"](...pixel(...point)));
        return drawn;
      };
      const shore = path([...land, ...lakes]), water = new Path2D(shore);
      water.rect(left, top, width, height);
      ctx.fillStyle = SEA;
      ctx.fill(water, "evenodd");
      ctx.strokeStyle = TEXT;
      for (const [lines, thickness] of [[shore, 0.6], [path(states), 0.4], [path(countries), 1.1]]) {
        ctx.lineWidth = thickness;
        ctx.stroke(lines);
      }
    });
    const afterDatasetsDraw = inside((ctx, pixel) => {
      const written = [];
      ctx.font = "11px Inter, sans-serif";
      ctx.fillStyle = getComputedStyle(ctx.canvas).color;
      for (const [name, east, north] of towns) {
        const [x, y] = pixel(east, north), end = x + ctx.measureText(name).width + 16;
        if (written.some((other) => Math.abs(other.y - y) < 20 && other.x < end && x < other.end)) continue;
        written.push({ x, y, end });
        ctx.fillRect(x - 1.5, y - 1.5, 3, 3);
        ctx.fillText(name, x + 4, y - 3);
      }
    });
    return { id: "atlas", beforeDraw, afterDatasetsDraw };
  }

  function drawMap(canvas, areas) {
    const { clientWidth: width, clientHeight: height } = canvas.parentElement;
    const extent = (values) => [(Math.max(...values) + Math.min(...values)) / 2, Math.max(...values) - Math.min(...values)];
    const [east, wide] = extent(areas.map(({ x }) => x)), [north, tall] = extent(areas.map(({ y }) => y));
    const square = areas[0].degrees, squeeze = Math.max(0.2, Math.cos((north * Math.PI) / 180));
    // Degrees of latitude to a pixel, such that everything fits and distances are true at the centre.
    const scale = Math.max(((wide + 4 * square) * squeeze) / width, (tall + 4 * square) / height);
    const radius = Math.min(36, Math.max(14, (0.55 * square) / scale));
    const circles = areas.map((area) => ({ ...area, r: Math.max(3, radius * Math.sqrt(area.people / areas[0].people)) }));
    const around = (middle, span, sides) => axis(
      { includeBounds: false, maxRotation: 0, autoSkipPadding: 20, callback: (value) => `${+Math.abs(value).toFixed(2)}°${sides[+(value < 0)]}` },
      { min: middle - span / 2, max: middle + span / 2 },
    );
    const colours = areas.map(({ dry, people }) => `color-mix(in srgb, ${DRY} ${(100 * dry) / people}%, ${LINE}88)`);
    const dataset = { data: circles, backgroundColor: colours, hoverBackgroundColor: colours, borderWidth: 0 };
    draw(canvas, "bubble", { datasets: [dataset] }, {
      scales: { x: around(east, (scale * width) / squeeze, "EW"), y: around(north, scale * height, "NS") },
      plugins: {
        tooltip: {
          displayColors: false,
          filter: (_, index) => index === 0,
          callbacks: { label: ({ raw }) => [raw.name, `${raw.people.toLocaleString()} people, ${raw.dry.toLocaleString()} ran dry`] },
        },
      },
      onClick: (_, [hit]) => {
        const closer = hit && circles[hit.index].closer;
        if (closer) location.search = closer;
      },
    }, backdrop ? [atlas(backdrop)] : []);
  }

  const series = read("series"), areas = read("areas"), backdrop = read("backdrop");
  if (series) {
    drawSeries(series, 30);
    for (const button of document.querySelectorAll("[data-days]")) {
      button.addEventListener("click", () => drawSeries(series, Number(button.dataset.days)));
    }
  }
  if (areas?.length) {
    const canvas = document.getElementById("map");
    new ResizeObserver(() => canvas.parentElement.clientWidth && drawMap(canvas, areas)).observe(canvas.parentElement);
  }
})();
