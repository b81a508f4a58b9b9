<?xml version="1.0" encoding="UTF-8"?>
{% macro path(points) %}{{ points|map("join", " ")|join(" ") }}{% endmacro %}
{% macro place(box) %}HPOS="{{ box[0] }}" VPOS="{{ box[1] }}" WIDTH="{{ box[2] - box[0] }}" HEIGHT="{{ box[3] - box[1] }}"{% endmacro %}
{% set space = "http://www.loc.gov/standards/alto/ns-v4#" %}
<alto xmlns="{{ space }}" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xsi:schemaLocation="{{ space }} http://www.loc.gov/standards/alto/v4/alto.xsd">
  <Description>
    <MeasurementUnit>pixel</MeasurementUnit>
    <sourceImageInformation><fileName>{{ picture }}</fileName></sourceImageInformation>
  </Description>
  <Layout>
    <Page ID="page" PHYSICAL_IMG_NR="{{ page.page }}" WIDTH="{{ page.size[0] }}" HEIGHT="{{ page.size[1] }}">
      <PrintSpace {{ place((0, 0) + page.size) }}>
        {% for region in regions %}
        {% set region_id = "r%d"|format(loop.index) %}
        <TextBlock ID="{{ region_id }}" {{ place(region.box) }} BASEDIRECTION="{{ direction }}">
          {% for line in region.parts %}
          <TextLine ID="{{ region_id }}l{{ loop.index }}{{ line.mark }}" {{ place(line.box) }} BASELINE="{{ path(line.baseline) }}">
            <Shape><Polygon POINTS="{{ path(line.outline) }}"/></Shape>
            {% for word in line.parts %}
            <String CONTENT="{{ word.text }}" {{ place(word.box) }} WC="{{ "%.3f"|format(word.confidence) }}">
              {% for glyph in word.parts %}
              {# The schema allows a glyph one character. The word has its whole text. #}
              <Glyph CONTENT="{{ glyph.text if glyph.text|length == 1 else "\ufffd" }}" {{ place(glyph.box) }} GC="{{ "%.3f"|format(glyph.confidence) }}"/>
              {% endfor %}
            </String>
            {% if not loop.last %}
            <SP/>
            {% endif %}
            {% else %}
            <String CONTENT="{{ line.text }}" {{ place(line.box) }}/>
            {% endfor %}
          </TextLine>
          {% endfor %}
        </TextBlock>
        {% endfor %}
      </PrintSpace>
    </Page>
  </Layout>
</alto>
