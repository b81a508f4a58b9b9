<?xml version="1.0" encoding="UTF-8"?>
{% macro path(points) %}{{ points|map("join", " ")|join(" ") }}{% endmacro %}
{% macro place(box) %}HPOS="{{ box[0] }}" VPOS="{{ box[1] }}" WIDTH="{{ box[2] - box[0] }}" HEIGHT="{{ box[3] - box[1] }}"{% endmacro %}
<alto xmlns="http://www.loc.gov/standards/alto/ns-v4#">
  <Description>
    <MeasurementUnit>pixel</MeasurementUnit>
    <sourceImageInformation><fileName>{{ picture }}</fileName></sourceImageInformation>
  </Description>
  <Layout>
    <Page ID="page" PHYSICAL_IMG_NR="{{ page.page }}" WIDTH="{{ page.size[0] }}" HEIGHT="{{ page.size[1] }}">
      <PrintSpace {{ place((0, 0) + page.size) }}>
        {% if symbols %}
        <TextBlock ID="region" {{ place(box_round(symbols)) }} BASEDIRECTION="{{ direction }}">
          {% for line in page.lines %}
          <TextLine ID="l{{ loop.index }}" {{ place(line.box) }} BASELINE="{{ path(line.baseline) }}">
            <Shape><Polygon POINTS="{{ path(line.outline) }}"/></Shape>
            {% for word in line.words %}
            <String CONTENT="{{ word|join(joint, "text") }}" {{ place(box_round(word)) }} WC="{{ "%.3f"|format(word|map(attribute="probability")|min) }}">
              {% for symbol in word %}
              {# The schema allows a glyph one character. The word has its whole text. #}
              <Glyph CONTENT="{{ symbol.text if symbol.text|length == 1 else "\ufffd" }}" {{ place(symbol.box) }} GC="{{ "%.3f"|format(symbol.probability) }}"/>
              {% endfor %}
            </String>
            {% if not loop.last %}
            <SP/>
            {% endif %}
            {% endfor %}
          </TextLine>
          {% endfor %}
        </TextBlock>
        {% endif %}
      </PrintSpace>
    </Page>
  </Layout>
</alto>
