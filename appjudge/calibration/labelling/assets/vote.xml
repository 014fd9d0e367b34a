<View>
  <Style/>
  <View className="case pair">
    <View className="top">
      <View>
        <Header size="4" value="The request"/>
        <View className="request">
          <Text name="prompt" value="$request" selectionEnabled="false"/>
        </View>
      </View>
      <View>
        <Header size="4" value="Try both apps. Which would you rather have?"/>
        <Choices name="vote" toName="prompt" choice="single-radio" showInline="true" required="true" requiredMessage="Choose one of the four answers, or skip this pair if you cannot tell.">
          <Choice value="Left"/>
          <Choice value="Right"/>
          <Choice value="Tie"/>
          <Choice value="Both bad"/>
        </Choices>
        <TextArea name="note" toName="prompt" rows="2" maxSubmissions="1" editable="true" showSubmitButton="false" placeholder="Why? (optional)"/>
      </View>
    </View>
    <View className="app">
      <HyperText name="view" value="$app" inline="true" selectionEnabled="false"/>
    </View>
  </View>
</View>
